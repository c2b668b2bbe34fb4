"""Finding each image's goal by its name."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path

from cbrshell.errors import CbrError
from cbrshell.images.folders import stem_of
from cbrshell.images.goals.marks import listed

ANNOTATION_SUFFIXES = (".json", ".roi", ".zip")
_GOAL_WORDS = re.compile(
    r"(mask|msk|goal|label|labell?ed|lbl|lab|gt|ground|truth|groundtruth|seg|segmentation|segmented|annotation|annotated"
    r"|ann|anno|annot|roi|roiset|stroke|scribble|painted|target|man|manual|instance|cp)s?"
)
_IDLE_WORDS = re.compile(r"(image|img|im|raw|input|orig|original|photo|ome|png|tif|tiff|jpg|jpeg|bmp|set)s?")

Pair = tuple[Path, Path]


def _stem(path: Path) -> str:
    return unicodedata.normalize("NFC", stem_of(path)).casefold()


def _words(path: Path) -> list[str]:
    """The runs of letters and of digits in a name. A capital starts a word."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFC", path.stem))
    return re.findall(r"\d+|[^\W\d_]+", spaced.casefold())


def is_annotation(path: Path) -> bool:
    return path.suffix.lower() in ANNOTATION_SUFFIXES


def goal_likeness(path: Path) -> float:
    return math.inf if is_annotation(path) else sum(bool(_GOAL_WORDS.fullmatch(word)) for word in _words(path))


def _subject(path: Path) -> tuple[str, ...]:
    """What a name says of which sample it is, and not of whether it is an image or a goal."""
    return tuple(word for word in _words(path) if not (_GOAL_WORDS.fullmatch(word) or _IDLE_WORDS.fullmatch(word)))


def _loose_subject(path: Path) -> str:
    """The same, whatever its zeros in front and the breaks between its words."""
    return "".join(f" {int(word)} " if word.isdecimal() else word for word in _subject(path))


def _numbers(path: Path) -> tuple[int, ...]:
    return tuple(int(word) for word in _words(path) if word.isdecimal())


def _grouped(paths: list[Path], key: Callable[[Path], Hashable]) -> dict[Hashable, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups


def _only_pair(images: list[Path], goals: list[Path]) -> list[Pair]:
    """The pair among files of one subject, either of whose folders may hold both images and goals."""
    least = min(map(goal_likeness, images), default=0)
    images = [image for image in images if goal_likeness(image) == least]
    goals = [goal for goal in goals if goal not in images]
    goals = [goal for goal in goals if goal_likeness(goal) > least] or goals
    if not images or not goals:
        return []
    if len(images) > 1 or len(goals) > 1:
        namesakes = [(image, goal) for image in images for goal in goals if _stem(image) == _stem(goal)]
        if len(namesakes) == len(images) == len(goals) == len(dict(namesakes)) == len({goal for _, goal in namesakes}):
            return namesakes
        raise CbrError(
            f"there is more than one way to pair {listed(images)} with {listed(goals)}; move a file away, or name "
            "each image and its goal in turn"
        )
    return [(images[0], goals[0])]


def _paired_by(key: Callable[[Path], Hashable], images: list[Path], goals: list[Path]) -> list[Pair]:
    candidates = _grouped(goals, key)
    return [
        pair for name, group in _grouped(images, key).items() for pair in _only_pair(group, candidates.get(name, []))
    ]


def _paired_by_affix(images: list[Path], goals: list[Path]) -> list[Pair]:
    """Where all goals have the same word of the user's own before or after their images' names."""
    stems, found = _grouped(images, _stem), defaultdict(list)
    for goal in goals:
        stem = _stem(goal)
        for gap in re.finditer(r"[-_. ]+", stem):
            before, after = stem[: gap.start()], stem[gap.end() :]
            for affix, rest in ((stem[gap.start() :], before), (stem[: gap.end()], after)):
                if len(stems.get(rest, ())) == 1 and re.fullmatch(r"\D*[^\W\d_]\D*", affix):
                    found[affix].append((stems[rest][0], goal))
    if len(found) > 1:
        raise CbrError(
            f"the goals could be the files with {' or with '.join(sorted(found)[:4])} in their names; keep one kind"
        )
    return next(iter(found.values()), [])


def _paired_by_number(images: list[Path], goals: list[Path]) -> list[Pair]:
    """Where the files of one folder have only numbers, and those of the other one word and the same numbers."""
    words = [
        {tuple(word for word in _subject(path) if not word.isdecimal()) for path in paths} for paths in (images, goals)
    ]
    if {()} not in words or any(len(found) != 1 for found in words) or not _numbers(images[0]):
        return []
    return _paired_by(_numbers, images, goals)


def pair_by_name(images: list[Path], goals: list[Path]) -> list[Pair]:
    """Each image that has a goal, with it. A file may be in both lists."""
    pairs: list[Pair] = []
    for key in (_subject, _loose_subject):
        taken = {key(path) for pair in pairs for path in pair}
        pairs += _paired_by(key, *([path for path in paths if key(path) not in taken] for paths in (images, goals)))
    pairs = pairs or _paired_by_affix(images, goals) or _paired_by_number(images, goals)
    order = {image: place for place, image in enumerate(images)}
    return sorted(pairs, key=lambda pair: order[pair[0]])
