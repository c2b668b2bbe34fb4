"""Rules by which an image fails, such as "area > 30" or "pore count >= 3"."""

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters.objects.measuring import COLUMNS, PHYSICAL
from cbrshell.images.paint import Paint
from cbrshell.support.arrays import Array
from cbrshell.support.checks import MOST_QUOTED, near_miss

PASS, FAIL, ERROR = "pass", "fail", "error"
COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
MEASURES = ("count", "share", *(name for name in COLUMNS if name not in ("class", "object")))
_RULE = re.compile(r"(?:(.*\S) )?([\w-]+) ?([<>]=?) ?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")


class Rule(NamedTuple):
    text: str
    label: int | None  # of the class that it is about, or None for all
    measure: str
    comparison: str
    limit: float

    @property
    def is_physical(self) -> bool:
        return self.measure in PHYSICAL

    def breach(self, objects: Array, pixels: int) -> str | None:
        """The rule and the worst value that meets it, if one does."""
        objects = objects if self.label is None else objects[objects["class"] == self.label]
        if self.measure in ("count", "share"):
            worst = len(objects) if self.measure == "count" else objects["area"].sum() / pixels
        elif self.measure not in (objects.dtype.names or ()):
            lack = "pixel size; give --pixel-size" if self.is_physical else "such channel"
            raise CbrError(f"it cannot be judged by {self.text}, since it has no {lack}")
        elif not len(objects):
            return None
        else:
            worst = objects[self.measure].max() if ">" in self.comparison else objects[self.measure].min()
        return f"{self.text} ({worst:.7g})" if COMPARISONS[self.comparison](worst, self.limit) else None


def read_rules(texts: str | Sequence[str] | None, paint: Paint) -> list[Rule]:
    if texts is None:
        return []
    return [_read(text, paint) for text in (texts if isinstance(texts, list | tuple) else [texts])]


def _read(given: Any, paint: Paint) -> Rule:
    text = " ".join(str(given).split())
    match = _RULE.fullmatch(text)
    if not match:
        raise CbrError(f"a rule must be like 'area > 30' or 'CLASS count >= 2', in quotes, not {text[:MOST_QUOTED]!r}")
    name, measure, comparison, limit = match[1], match[2].replace("-", "_"), match[3], float(match[4])
    if measure not in MEASURES:
        hint = near_miss(measure, MEASURES) or "; use count, share, or a column of the objects' table"
        raise CbrError(f"a rule cannot be about {measure[:MOST_QUOTED]}{hint}")
    if measure == "share" and not 0 <= limit <= 1:
        raise CbrError(f"a share runs from 0 to 1, so {limit:g}% is {limit / 100:g}")
    return Rule(text, paint.label_of(name) if name else None, measure, comparison, limit)
