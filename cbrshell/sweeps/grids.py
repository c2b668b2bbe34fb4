"""A sweep's grid of settings, and the keys by which its trials are known."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.checkpoints import data_digest, fingerprint
from cbrshell.jobs.reach.digests import digest, reaches_code
from cbrshell.jobs.reach.members import ATOMS
from cbrshell.jobs.reach.reading import unnumbered
from cbrshell.storage import documents
from cbrshell.support.checks import instance, whole

MAX_TRIALS = 1_000_000
SEED_DIGITS = streams.SEED_BITS // 4  # hexadecimal digits of a digest of a trial's settings that go into its seed


class Grid:
    """Every combination of the settings. `shown` has them as JSON, and `keys` identify them wherever they stand."""

    def __init__(self, grid: Any) -> None:
        self.axes = _axes(grid)
        self.settings = _combinations(self.axes)
        self.shown = _combinations({name: list(map(_shown, values)) for name, values in self.axes.items()})
        self.keys = [documents.digest(shown) for shown in self.shown]

    def check_fits(self, trial: Callable[..., Any]) -> None:
        try:
            inspect.signature(trial).bind(**dict.fromkeys(map(_argument, self.axes)))
        except TypeError as error:
            raise CbrError(f"the grid's settings must be the trial's parameters: {error}") from None

    def arguments(self, place: int) -> dict[str, Any]:
        return {_argument(name): value for name, value in self.settings[place].items()}

    def seed(self, place: int, sweeps_seed: int) -> int:
        """A function among the settings counts by its name, so that an edit to it is compared on the same numbers."""
        settings = self.settings[place]
        if "seed" in settings:
            return streams.draw_seed(settings["seed"])
        return sweeps_seed ^ int(self._key_by_names(place)[:SEED_DIGITS], 16)

    def _key_by_names(self, place: int) -> str:
        settings = self.settings[place]
        return documents.digest({name: _name(settings[name]) or shown for name, shown in self.shown[place].items()})

    def early_keys(self) -> list[str]:
        """`keys` as formats 1 and 2 had them, which knew a function by its name."""
        return [self._key_by_names(place) for place in range(len(self))]

    def __len__(self) -> int:
        return len(self.keys)


def _combinations(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _name(value: Any) -> str:
    return unnumbered(str(getattr(value, "__name__", "")))


def _shown(value: Any) -> Any:
    if type(value) in ATOMS or (data_digest(value) and not reaches_code(value)):
        return fingerprint(value)
    return {"name": _name(value) or type(value).__name__, "digest": digest(value)}


def _plain(value: Any) -> Any:
    """A Hy keyword as its name, since options take either."""
    return value.name if type(value).__name__ == "Keyword" else value


def _argument(name: str) -> str:
    if name.replace("-", "_").isidentifier():
        return name.replace("-", "_")
    import hy

    return str(hy.mangle(name))


def _axes(grid: Any) -> dict[str, list[Any]]:
    axes = {}
    for name, values in instance("the grid", grid, dict, 'a dict such as {"seed" (range 4)}').items():
        name = instance("the name of a setting", _plain(name), str, "a string or a keyword")
        if name in ("result", "error"):
            raise CbrError(f"a setting cannot be named {name}, which is a column of the rows")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise CbrError(f"the setting {name} needs a list of values, such as [{values}]")
        axes[name] = [_plain(value) for value in itertools.islice(values, MAX_TRIALS + 1)]
    whole("the number of trials", math.prod(map(len, axes.values())), 0, MAX_TRIALS)
    return axes
