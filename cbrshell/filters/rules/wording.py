"""A filter's rules, in words."""

from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.rules.approximation import approximate
from cbrshell.storage.saved import Saved
from cbrshell.support.checks import whole


class Rules(Saved):
    """Prints as the rules of `filter`, at most `first` for each class of each lookup."""

    kind = "rules"
    fields = ("filter", "first")

    def __init__(self, filter: Filter, first: int | None = None) -> None:
        self.filter, self.first = as_filter(filter), None if first is None else whole("first", first)

    def __str__(self) -> str:
        lines = []
        paint = self.filter.paint
        names = (
            [paint.name(label) for label in range(1, len(paint))] if len(paint) > 2 or paint.names else ["foreground"]
        )
        for index, (first, second, matrices) in enumerate(self.filter.lookups):
            lines += [f"lookup {index}", f"  op1 = {trees.as_text(first)}", f"  op2 = {trees.as_text(second)}"]
            for name, matrix in zip(names, matrices, strict=True):
                lines += [f"  {name} or background?"] * (len(names) > 1) + self._lines(matrix, name)
        return "\n".join(lines)

    def _lines(self, matrix: Matrix, name: str) -> list[str]:
        lines = []
        for group in matrix.model.lines(matrix.axes, name) if matrix.model else []:
            shown = group[: self.first]
            lines += [f"  {line}" for line in shown]
            lines += [f"  ... and {len(group) - len(shown)} finer rules"] * (len(group) > len(shown))
        return lines

    __repr__ = __str__


def rules(filter: Filter, first: int | None = 12) -> Rules:
    """A filter's rules, to print or show: the `first` for each class, or all for None.

    A filter that has not been through `approximate` is approximated by Unit RBF.

    Example:
        (print (rules (approximate f :by :unit-rbf) :first 3))
    """
    matrices = as_filter(filter).matrices
    return Rules(filter.with_matrices(one if one.model else approximate(one, seed=0) for one in matrices), first)
