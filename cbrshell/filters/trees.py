"""Trees of operations. A tree is a tuple (name, size, *children), so equal subtrees share one entry in a cache."""

import functools
import math
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import cbrshell.filters.operations.built_in  # noqa: F401 - fills the table
from cbrshell.errors import CbrError
from cbrshell.filters.operations.registry import OPERATIONS, check_size, find, need_colour
from cbrshell.images.depth import as_grey
from cbrshell.support.arrays import Array

Tree = tuple[Any, ...]
Pair = tuple[Tree, Tree]

IMAGE: Tree = ("image", 0)
MAX_DEPTH = 16
MAX_NODES = 64


def subtrees(tree: Tree) -> Iterator[Tree]:
    """Every subtree, the tree itself first."""
    yield tree
    for child in tree[2:]:
        yield from subtrees(child)


def operations_in(tree: Tree) -> list[Any]:
    """The table's entry for each distinct step of the tree."""
    return [OPERATIONS[part[0]] for part in dict.fromkeys(subtrees(tree)) if part != IMAGE]


@functools.lru_cache(maxsize=1 << 14)
def nodes(tree: Tree) -> int:
    """The number of operations in the tree."""
    return 0 if tree == IMAGE else 1 + sum(nodes(child) for child in tree[2:])


@functools.lru_cache(maxsize=1 << 14)
def cost(tree: Tree) -> float:
    """Rough time for a pixel, in box blurs."""
    return sum(entry.cost for entry in operations_in(tree))


def reach(tree: Tree) -> float:
    """How far from a pixel the tree reads; infinite if one of a user's operations does not say."""
    if tree == IMAGE:
        return 0
    passes = OPERATIONS[tree[0]].passes
    return math.inf if passes is None else passes * max(tree[1] // 2, 1) + max(map(reach, tree[2:]))


def as_text(tree: Tree) -> str:
    """The tree as a Lisp form."""
    if tree == IMAGE:
        return "image"
    return f"({' '.join([tree[0], *map(as_text, tree[2:]), *([str(tree[1])] if tree[1] else [])])})"


def check_tree(data: Any, depth: int = 0) -> Tree:
    """The tree that nested lists describe, with every name, size and limit checked."""
    if depth > MAX_DEPTH:
        raise CbrError(f"a tree may be at most {MAX_DEPTH} operations deep")
    if not isinstance(data, list | tuple) or len(data) < 2 or not isinstance(data[0], str):
        raise CbrError("a tree must be a list of a name, a size and the subtrees")
    if data[0] == "image" and len(data) == 2:
        return IMAGE
    entry = find(data[0])
    if len(data) != 2 + entry.arity or bool(data[1]) != bool(entry.sizes):
        raise CbrError(f"{entry.name} takes {entry.arity} image(s) and {'a' if entry.sizes else 'no'} size")
    size = check_size(entry.name, data[1]) if entry.sizes else 0
    tree = (entry.name, size, *(check_tree(child, depth + 1) for child in data[2:]))
    if entry.colour and tree[2] != IMAGE:
        raise CbrError(f"{entry.name} applies only to the image itself")
    if nodes(tree) > MAX_NODES:
        raise CbrError(f"a tree may hold at most {MAX_NODES} operations")
    return tree


def uses(roots: list[Tree]) -> dict[Tree, int]:
    """How often each subtree's result is asked for when all of `roots` are run."""
    distinct = {part for tree in roots for part in subtrees(tree)}
    return Counter([*roots, *(child for part in distinct for child in part[2:])])


class Evaluator:
    """Runs trees on one 8-bit image, computing each subtree once, even when called from several threads.

    Given their `uses`, it drops each result after its last, which keeps what is in use within the processor's cache.
    """

    def __init__(self, image: Array, uses: dict[Tree, int] | None = None) -> None:
        self.image, self._uses_left = image, dict(uses or {})
        self.results: dict[Tree, Array] = {IMAGE: as_grey(image)}
        self._locks: dict[Tree, threading.Lock] = {}

    def __call__(self, tree: Tree) -> Array:
        with self._locks.setdefault(tree, threading.Lock()):
            if tree not in self.results:
                entry = OPERATIONS[tree[0]]
                images = [need_colour(self.image)] if entry.colour else map(self, tree[2:])
                self.results[tree] = entry.function(*images, *([tree[1]] if tree[1] else []))
            left = self._uses_left[tree] = self._uses_left.get(tree, 0) - 1
            return self.results[tree] if left else self.results.pop(tree)

    def keep_only(self, trees: Any) -> None:
        """Forget every result that is not part of one of `trees`."""
        wanted = {IMAGE} | {part for tree in trees for part in subtrees(tree)}
        self.results = {tree: result for tree, result in self.results.items() if tree in wanted}
