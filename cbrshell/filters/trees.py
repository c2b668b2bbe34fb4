"""Trees of operations.

A tree is a tuple (name, size, *children), whose size is 0 if its operation takes none. Being plain tuples, trees are
saved as they are, and equal subtrees share one entry in a cache. Its inputs are the grey image, its channels, and
the scores of the filter's nets.
"""

import functools
import math
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.filters.operations.operation import Operation
from cbrshell.filters.operations.registry import OPERATIONS, check_size, find, need_colour
from cbrshell.images.depth import MAX_CHANNELS, as_grey, channel_of
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole

Tree = tuple[Any, ...]
Pair = tuple[Tree, Tree]

NO_SIZE = 0
IMAGE: Tree = ("image", NO_SIZE)  # in grey
MAX_DEPTH = 16  # these two bound the recursion and the work that a loaded file can ask for
MAX_NODES = 64
_REMEMBERED = 1 << 14  # trees whose measures are cached: more than a round of evolution meets


def channel(number: int) -> Tree:
    """The input that is one channel of the image, counted from 1."""
    return ("channel", number, IMAGE)


def net_score(number: int) -> Tree:
    """The input that is one of the scores of a filter's nets. They count from 1, through each net's classes in turn."""
    return ("net-score", number, IMAGE)


def is_input(tree: Tree) -> bool:
    return tree[0] in ("image", "channel", "net-score")


def operation_of(tree: Tree) -> Operation:
    """The operation at the root of a tree that is not an input."""
    return OPERATIONS[tree[0]]


def size_arguments(tree: Tree) -> list[int]:
    """What the root's function takes after its images: its size, or nothing."""
    size = tree[1]
    return [] if size == NO_SIZE else [size]


def children(tree: Tree) -> tuple[Tree, ...]:
    return () if is_input(tree) else tree[2:]


@functools.lru_cache(_REMEMBERED)
def subtrees(tree: Tree) -> tuple[Tree, ...]:
    """Every subtree, the tree itself first."""
    return tree, *(part for child in children(tree) for part in subtrees(child))


def members(pairs: Iterable[Pair]) -> list[Tree]:
    """Both trees of each pair, in order."""
    return [tree for pair in pairs for tree in pair]


def operations_in(*roots: Tree) -> list[Operation]:
    """The operation of each distinct step of the trees."""
    steps = dict.fromkeys(part for tree in roots for part in subtrees(tree))
    return [operation_of(step) for step in steps if not is_input(step)]


def _numbers_of(kind: str, roots: Iterable[Tree]) -> list[int]:
    return sorted({part[1] for tree in roots for part in subtrees(tree) if part[0] == kind})


def channels_in(*roots: Tree) -> list[int]:
    """The numbers of the channels that the trees read singly, in order."""
    return _numbers_of("channel", roots)


def scores_in(*roots: Tree) -> list[int]:
    """The numbers of the nets' scores that the trees read, in order."""
    return _numbers_of("net-score", roots)


def with_scores(tree: Tree, numbers: dict[int, int]) -> Tree:
    """The tree, with each of the nets' scores under its new number."""
    if is_input(tree):
        return net_score(numbers[tree[1]]) if scores_in(tree) else tree
    return (*tree[:2], *(with_scores(child, numbers) for child in children(tree)))


@functools.lru_cache(_REMEMBERED)
def nodes(tree: Tree) -> int:
    """The number of operations in the tree."""
    return 0 if is_input(tree) else 1 + sum(map(nodes, children(tree)))


@functools.lru_cache(_REMEMBERED)
def cost(tree: Tree) -> float:
    """Rough time for a pixel, in box blurs."""
    return sum(entry.cost for entry in operations_in(tree))


def reach(tree: Tree) -> float:
    """How far from a pixel the tree reads; infinite if one of a user's operations does not say."""
    if is_input(tree):
        return 0
    name, size, *inputs = tree
    passes = OPERATIONS[name].passes
    if passes is None:
        return math.inf
    return passes * max(size // 2, 1) + max(map(reach, inputs))


def as_text(tree: Tree, filter: str = "f") -> str:
    """The tree as a Lisp form. `filter` is the expression that gives its filter."""
    if tree[0] == "net-score":
        return f"(net-score {filter} image {tree[1]})"
    if is_input(tree):
        return "image" if tree == IMAGE else f"(channel image {tree[1]})"
    inputs = (as_text(child, filter) for child in children(tree))
    words = [operation_of(tree).name, *inputs, *map(str, size_arguments(tree))]
    return f"({' '.join(words)})"


def check_tree(data: Any, depth: int = 0) -> Tree:
    """The tree that nested lists describe, with every name, size and limit checked."""
    if depth > MAX_DEPTH:
        raise CbrError(f"a tree may be at most {MAX_DEPTH} operations deep")
    if not isinstance(data, list | tuple) or len(data) < 2 or not isinstance(data[0], str):
        raise CbrError("a tree must be a list of a name, a size and the subtrees")
    name, size, *inputs = data
    if name == "image" and not inputs:
        return IMAGE
    if name in ("channel", "net-score"):
        if [check_tree(child, depth + 1) for child in inputs] != [IMAGE]:
            raise CbrError(f"{name} applies only to the image itself")
        if name == "net-score":
            return net_score(whole("the number of a net's score", size))
        return channel(whole("the number of a channel", size, 1, MAX_CHANNELS))
    entry = find(name)
    if len(inputs) != entry.arity or bool(size) != bool(entry.sizes):
        raise CbrError(f"{name} takes {entry.arity} image(s) and {'a' if entry.sizes else 'no'} size")
    size = check_size(name, size) if entry.sizes else NO_SIZE
    inputs = [check_tree(child, depth + 1) for child in inputs]
    if entry.colour and inputs != [IMAGE]:
        raise CbrError(f"{name} applies only to the image itself")
    tree = (entry.name, size, *inputs)
    if nodes(tree) > MAX_NODES:
        raise CbrError(f"a tree may hold at most {MAX_NODES} operations")
    return tree


def uses(roots: list[Tree]) -> dict[Tree, int]:
    """How often each subtree's result is asked for when all of `roots` are run."""
    distinct = {part for tree in roots for part in subtrees(tree)}
    return Counter([*roots, *(child for part in distinct for child in children(part))])


class Evaluator:
    """Runs trees on one uint8 image, (h, w) or (h, w, channels), and gives their results as uint8 of shape (h, w).

    It computes each subtree once, even when called from several threads. Given their `uses`, it drops each result
    after its last, which keeps what is in use within the processor's cache. `scores` are the nets' for the image.
    """

    def __init__(self, image: Array, uses: dict[Tree, int] | None = None, scores: Sequence[Array] = ()) -> None:
        self.image, self._uses_left, self._scores = image, dict(uses or {}), scores
        self.results: dict[Tree, Array] = {}
        self._locks: dict[Tree, threading.Lock] = {}

    def __call__(self, tree: Tree) -> Array:
        with self._locks.setdefault(tree, threading.Lock()):
            if tree not in self.results:
                self.results[tree] = self._computed(tree)
            left = self._uses_left[tree] = self._uses_left.get(tree, 0) - 1
            return self.results[tree] if left else self.results.pop(tree)

    def _computed(self, tree: Tree) -> Array:
        if tree == IMAGE:
            return as_grey(self.image)
        if tree[0] == "net-score":
            return self._scores[tree[1] - 1]
        if is_input(tree):
            return channel_of(self.image, tree[1])
        entry = operation_of(tree)
        images = [need_colour(self.image)] if entry.colour else map(self, children(tree))
        return entry.function(*images, *size_arguments(tree))

    def keep_only(self, roots: Iterable[Tree]) -> None:
        """Forget every result that is not part of one of `roots`."""
        wanted = {IMAGE} | {part for tree in roots for part in subtrees(tree)}
        self.results = {tree: result for tree, result in self.results.items() if tree in wanted}
