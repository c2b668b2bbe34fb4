"""Filters as programs: the Lisp form of a filter, the functions that it calls, and the way back to a filter."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.applying.resampling import enlarged, shrunk
from cbrshell.filters.filter import MAX_SHRINK, Filter, as_filter
from cbrshell.filters.inputs import channel_counts, check_channels
from cbrshell.filters.matrix import Matrix, as_matrix, operands
from cbrshell.filters.net.saved_net import scores_of
from cbrshell.filters.operations.registry import Traced
from cbrshell.filters.votes import count_votes, vote_level, winners
from cbrshell.images.depth import as_image
from cbrshell.images.scaling import Scaling, as_bytes
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, number, whole


def lookup(first: Array, second: Array, matrix: Matrix | Array, threshold: float = 0.5, **enlarging: Any) -> Any:
    """The 2D-Lookup algorithm: true where `matrix[first, second]` is darker than grey. It takes the options of `vote`.

    Example:
        (lookup (black-hat image 9) (blur image 3) (matrix-of f 0))
    """
    return vote([first, second, matrix], threshold=threshold, **enlarging)


def vote(*lookups: Sequence[Any], threshold: float = 0.5, enlarge: float = 1, like: Array | None = None) -> Any:
    """Several lookups, each [first second matrix], voting: true where their black outweighs their white.

    With a matrix for each of several classes, it gives the label of the class whose black outweighs its white most.
    If the images come from `(shrink like n)`, `:enlarge n :like like` gives a result for each pixel of the original.

    Example:
        (vote [(black-hat image 9) image (matrix-of f 0)] [(black-hat image 13) image (matrix-of f 0)])
    """
    lengths = {len(one) if isinstance(one, list | tuple) else 0 for one in lookups}
    if len(lengths) != 1 or min(lengths) < 3:
        raise CbrError("vote takes one or more lists of two images and a matrix for each class but the background")
    if (_checked_factor(enlarge) != 1) != (like is not None):
        raise CbrError("enlarge and like go together: the factor by which an image was shrunk, and that image")
    matrices = [tuple(map(as_matrix, one[2:])) for one in lookups]
    if all(isinstance(image, Traced) for one in lookups for image in one[:2]):
        return _traced_filter(lookups, matrices, threshold, enlarge)
    pairs = [operands(*one[:2]) for one in lookups]
    if len({first.shape for first, _ in pairs}) > 1:
        raise CbrError("the images of all lookups in a vote must be of one size")
    voters = [(*pair, [one.votes(len(lookups)) for one in own]) for pair, own in zip(pairs, matrices, strict=True)]
    totals = count_votes(voters)
    if like is not None:
        totals = [enlarged(votes, enlarge, *map(range, as_image(like).shape[:2])) for votes in totals]
    return winners(totals, vote_level(threshold))


def _traced_filter(lookups: Sequence[Any], matrices: list[Any], threshold: float, enlarge: float) -> Filter:
    if any(image.shrink != enlarge for one in lookups for image in one[:2]):
        raise CbrError("a filter works at one scale: shrink the image once, and give vote that factor as :enlarge")
    made = [(one[0].tree, one[1].tree, own) for one, own in zip(lookups, matrices, strict=True)]
    return Filter(made, threshold, nets=lookups[0][0].nets, shrink=enlarge)


def _checked_factor(factor: Any) -> float:
    return number("the factor", factor, 1 / MAX_SHRINK, MAX_SHRINK)


def shrink(image: Array, factor: float) -> Array:
    """The image in 8 bits, and `factor` times smaller along each side, as a filter with that `.shrink` sees it.

    Example:
        (. (shrink image 4) shape)
    """
    if not isinstance(image, Traced):
        return shrunk(as_bytes(image), _checked_factor(factor))
    if image.tree != trees.IMAGE or image.shrink != 1:
        raise CbrError("in a filter's program, shrink applies only to the image itself")
    return cast(Array, image._replace(shrink=_checked_factor(factor)))


def net_score(filter: Filter, image: Array, label: int = 1) -> Array:
    """What a filter's net makes of an image for a class: above 128 where it takes the class for likelier than not.

    The image is taken as it is, neither rescaled nor shrunk. A fused filter's labels go on through each of its nets.

    Example:
        (when f.nets (net-score f image))
    """
    scores = scores_of(as_filter(filter).nets)
    if not scores:
        raise CbrError("this filter has no net; learn trains one, unless it is given :lookups or :net False")
    net, label = scores[whole("the label", label, 1, len(scores)) - 1]
    if not isinstance(image, Traced):
        image = as_bytes(image)
        check_channels(image, channel_counts([], [net], None, Scaling()))
        return net(image)[label - 1]
    if net not in image.nets:
        image.nets.append(net)
    return cast(Array, image._replace(tree=("net-score", scores_of(image.nets).index((net, label)) + 1, image.tree)))


def matrix_of(filter: Filter, index: int = 0, label: int | str = 1) -> Matrix:
    """The matrix of one of a filter's lookups, counted from 0, for the class of that label or name.

    `.pixels` is its 256x256 array.

    Example:
        (. (matrix-of f 0) pixels shape)
    """
    lookups = as_filter(filter).lookups
    return lookups[whole("the index of the lookup", index, 0, len(lookups) - 1)].matrices[
        filter.paint.label_of(label) - 1
    ]


def make_filter(program: Callable[[Any], Any], scaling: Scaling | None = None) -> Filter:
    """A filter from a function of `image`, such as an edited `source`, so that it can be saved, fused or exported.

    Example:
        (make-filter (fn [image] (lookup (black-hat image 11) (blur image 3) (matrix-of f 0))))
    """
    try:
        made = program(Traced(trees.IMAGE, []))
    except (TypeError, AttributeError) as error:
        raise CbrError(f"a filter's program may use only the image operations, lookup and vote: {error}") from None
    return instance("what the program returns", made, Filter, "the value of lookup or vote").changed(scaling=scaling)


def source_text(filter: Filter, name: str = "f") -> str:
    """The filter as a Lisp form in `image`. `name` is the expression that gives the filter, for its matrices."""
    filter = as_filter(filter)
    labels = [""] if filter.classes == 2 else [f" {label}" for label in range(1, filter.classes)]
    parts = [
        " ".join(
            [trees.as_text(tree, name) for tree in lookup.pair]
            + [f"(matrix-of {name} {index}{label})" for label in labels]
        )
        for index, lookup in enumerate(filter.lookups)
    ]
    is_single = len(filter.matrices) == 1
    form = f"(lookup {parts[0]}" if is_single else "(vote " + "\n      ".join(f"[{part}]" for part in parts)
    form += "" if filter.threshold == 0.5 else f" :threshold {filter.threshold!r}"
    bindings, scaling = [], filter.scaling
    if not scaling.changes_nothing:
        levels = " ".join(repr(level).replace(",", "") for level in (scaling.low, scaling.high))
        bindings.append(f'image (rescale image {levels} :depth "{scaling.depth}")')
    if filter.shrink != 1:
        factor = repr(filter.shrink).removesuffix(".0")
        bindings += ["full-size image", f"image (shrink image {factor})"]
        form += f"\n      :enlarge {factor} :like full-size"
    if not bindings:
        return f"{form})"
    indented = form.replace("\n", "\n  ")
    return f"(let [{'  '.join(bindings)}]\n  {indented}))"
