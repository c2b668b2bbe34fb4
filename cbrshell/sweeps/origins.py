"""What a sweep's rows came from, as its results file records it, and whether that has changed."""

from types import CodeType
from typing import Any, NamedTuple

from cbrshell.jobs.reach.digests import PYTHON, Parts, code_in_words, differing
from cbrshell.storage import documents


class Origin(NamedTuple):
    """All but a trial's settings, and the files that it reads, that decides its result."""

    trial: Any
    reach: Parts  # of the trial, and of the user's operations
    seed: int
    stream: str | None  # what tells apart the streams from which a seed may be drawn; None if the seed was given
    is_seeded_by_grid: bool

    def header(self) -> dict[str, Any]:
        return {"reach": self.reach, "python": PYTHON, "seed": self.seed, "stream": self.stream}

    def changes_from(self, header: dict[str, Any]) -> list[str]:
        if isinstance(header.get("reach"), dict):
            changes = code_in_words(differing(header["reach"], self.reach), header.get("python", PYTHON))
        else:  # an early file, which noted the trial's own bytecode and nothing else
            own_code = documents.digest(_bytecode(getattr(self.trial, "__code__", None)))
            changes = ["the trial differed, or the version of Python"] * (header.get("code") != own_code)
        # A sweep that is run again at the prompt draws another number from the same stream, yet is the same sweep.
        is_drawn_again = self.stream is not None and header.get("stream", self.stream) == self.stream
        if header.get("seed") != self.seed and not (is_drawn_again or self.is_seeded_by_grid):
            changes.append(f"the seed was {header.get('seed')} and is now {self.seed}")
        return changes


def _bytecode(code: Any) -> Any:
    if isinstance(code, frozenset):
        return sorted(map(repr, code))
    if not isinstance(code, CodeType):
        return repr(code)
    return [code.co_code.hex(), code.co_names, [_bytecode(constant) for constant in code.co_consts]]
