"""Digests of a value and all that it reaches: as a whole, and in parts that have names."""

import hashlib
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from cbrshell.jobs.reach.members import ATOMS, describe, spelling
from cbrshell.jobs.reach.names import Member
from cbrshell.jobs.reach.reading import LET, unnumbered

Parts = dict[str, str]  # a digest for each path of names, such as "judge > helper > threshold"

INTO = " > "
MOST_PARTS, DEEPEST = 500, 6  # what lies beyond counts with the part that holds it
DIGITS = 32
CODE = "code:"  # starts the digest of a part that is a function
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"  # whose compiler the digests depend on
NAMED = 4  # changes that a message lists


def walk(roots: dict[str, Any]) -> Iterator[tuple[str, Member, str]]:
    """All that the roots reach, breadth first: the path of each, itself, and a text that describes it."""
    waiting = deque((name, Member(name, value)) for name, value in roots.items())
    paths = set(roots)
    seen: dict[int, tuple[str, Any]] = {}  # holds each value too, so that no other gets its id
    counts: dict[str, int] = defaultdict(int)
    while waiting:
        path, member = waiting.popleft()
        if id(member.value) in seen:
            yield path, member, seen[id(member.value)][0]
            continue
        text, members = describe(member.value)
        # Whether equal tuples are one is the compiler's whim.
        if members and type(member.value) not in (tuple, frozenset):
            counts[path] += 1
            seen[id(member.value)] = f"as {path} {counts[path]}", member.value
        if all(type(one.value) in ATOMS and not one.name for one in members):  # spares a long list the queue
            text, members = repr([text, *(spelling(one.value) for one in members)]), []
        yield path, member, repr((text, [unnumbered(one.name) for one in members]))
        for one in members:
            inner = path + INTO + unnumbered(one.name)
            if one.name and len(paths) < MOST_PARTS and path.count(INTO) < DEEPEST:
                paths.add(inner)
            waiting.append((inner if inner in paths else path, one))


def parts(roots: dict[str, Any]) -> Parts:
    """A digest of each named thing that the roots reach. Comparing two of these tells what has changed."""
    hashes: dict[str, Any] = defaultdict(hashlib.sha256)
    functions = set()
    for path, member, text in walk(roots):
        hashes[path].update(text.encode(errors="backslashreplace"))
        if isinstance(member.value, FunctionType):
            functions.add(path)
    return {path: CODE * (path in functions) + one.hexdigest()[:DIGITS] for path, one in hashes.items()}


def digest(value: Any) -> str:
    """A digest of a function, or any value, with all that it reaches. Libraries count by name alone.

    It is the same in every process and on every machine, wherever the code stands and however it is laid out.
    Another version of Python gives the same for calls, arithmetic and plain branches, but not for all code.
    """
    return hashlib.sha256(repr(sorted(parts({"": value}).items())).encode()).hexdigest()[:DIGITS]


def reaches_code(value: Any) -> bool:
    return any(isinstance(member.value, FunctionType) for _, member, _ in walk({"": value}))


def differing(before: Parts, now: Parts) -> list[str]:
    return [path for path in before | now if before.get(path) != now.get(path)]


def in_words(paths: Iterable[str]) -> list[str]:
    """What has changed, for a message. The parts of something that has itself changed are left out."""
    paths = list(dict.fromkeys(paths))
    outermost = [path for path in paths if not any(path.startswith(other + INTO) for other in paths)]
    words = []
    for root, *names in (path.split(INTO) for path in outermost[:NAMED]):
        inner = INTO.join(_as_typed(name) for name in names)
        words.append(f"{inner} (reached from the {root}) has changed" if names else f"the {root} differed")
    return words + ["and more"] * (len(outermost) > NAMED)


def code_in_words(paths: list[str], python: str) -> list[str]:
    """Likewise for the parts of code, whose earlier digests were taken under that version of `python`."""
    if paths and python != PYTHON:
        return [f"Python was {python} and is now {PYTHON}, which compiles your code differently"]
    return in_words(paths)


def _as_typed(name: str) -> str:
    import hy

    name = name.removeprefix(LET)
    return str(hy.unmangle(name)) if name.startswith("hyx_") else name
