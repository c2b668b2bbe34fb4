"""Finding each image's goal among the files and folders that a user names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.images.folders import list_files, list_images
from cbrshell.images.goals.annotations.coco import Coco, Entry
from cbrshell.images.goals.annotations.shapes import parsing, read_json
from cbrshell.images.goals.marks import listed
from cbrshell.images.goals.pairs.pairing import goal_likeness, is_annotation, pair_by_name
from cbrshell.storage.files import PathLike, as_path, reporting


class Source(NamedTuple):
    image: Path | None  # the same as the goal, for a LabelMe file that holds its image
    goal: Path
    data: Any = None  # of a JSON file: LabelMe's object, or a `Coco` and its `Entry`

    @property
    def is_coco(self) -> bool:
        return isinstance(self.data, tuple)

    @property
    def may_be_unlabelled(self) -> bool:
        """COCO does not tell an image that has no objects from one that nobody has labelled yet."""
        return self.is_coco and not self.data[1].annotations


def annotation_in(path: Path) -> dict[str, Any] | Coco | None:
    """What a JSON file holds, if that is LabelMe's or COCO's."""
    data = read_json(path)
    with parsing(path):
        return data if "shapes" in data else Coco(data) if {"images", "annotations"} <= data.keys() else None


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


class Sources:
    """`found` has the pairs, and `unpaired` the names of the files that are in none."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        if len(paths) % 2:
            raise CbrError(f"{paths[-1]} has no goal: the files or folders must come in pairs, images and then goals")
        self.found: list[Source] = []
        self.unpaired: list[str] = []
        self._cocos: dict[Path, Coco] = {}
        for images, goals in zip(map(as_path, paths[::2]), map(as_path, paths[1::2]), strict=True):
            self._add(images, goals)

    @property
    def files(self) -> list[Path]:
        """Every image and goal that was found."""
        return [path for source in self.found for path in (source.image, source.goal) if path]

    def _add(self, images: Path, goals: Path) -> None:
        with reporting("read", images):
            images.stat()
        if goals.is_dir():
            self._add_folders(images, goals)
        elif images.is_dir():
            self._add_folder_and_file(images, goals)
        else:
            self.found.append(self.source(images, goals))

    def _annotation(self, path: Path) -> dict[str, Any] | Coco | None:
        data = self._cocos.get(path) or annotation_in(path)
        if isinstance(data, Coco):
            self._cocos[path] = data
        return data

    def source(self, image: Path | None, goal: Path) -> Source:
        if not is_json(goal):
            return Source(image, goal)
        data = self._annotation(goal)
        if data is None:
            raise CbrError(f"{goal} is not a goal: it is JSON, but neither LabelMe's nor COCO's")
        if not isinstance(data, Coco):
            return Source(image, goal, data)
        with parsing(goal):
            entry: Entry | None = data.entry_for(image) if image else None
            if not (entry or (not image and len(data.entries) == 1)):
                raise CbrError(
                    f"it has no image named {image.name}" if image else "it has many images; give :image a path"
                )
        return Source(image, goal, (data, entry or data.entries[0]))

    def _add_folder_and_file(self, folder: Path, goal: Path) -> None:
        coco = self._annotation(goal) if is_json(goal) else None
        if not isinstance(coco, Coco):
            raise CbrError(f"{folder} is a folder, so its goals must be a folder or a COCO file, which {goal} is not")
        if not self._add_coco(list_images(folder), goal, coco):
            raise CbrError(
                f"none of the images of {goal}, such as {listed([e.name for e in coco.entries[:2]])}, is in {folder}"
            )

    def _add_coco(self, images: list[Path], goal: Path, coco: Coco) -> bool:
        with parsing(goal):
            entries = {image: coco.entry_for(image) for image in images}
        pairs = [Source(image, goal, (coco, entry)) for image, entry in entries.items() if entry]
        used = {id(entry) for entry in entries.values() if entry}
        if len(used) < len(pairs):
            raise CbrError(
                f"two images in {images[0].parent} differ only in their suffixes, so both match one of {goal}"
            )
        self.found += pairs
        self.unpaired += [str(image) for image, entry in entries.items() if not entry]
        self.unpaired += [f"{entry.name!r} of {goal}" for entry in coco.entries if id(entry) not in used]
        return bool(pairs)

    def _add_folders(self, first: Path, second: Path) -> None:
        """`first` may also be one image."""
        second = first if first.is_dir() and first.samefile(second) else second
        images = list_images(first) if first.is_dir() else [first]
        goals = [*list_images(second), *filter(is_annotation, list_files(second))]
        pairs = pair_by_name(images, goals)
        taken = {path for pair in pairs for path in pair}
        spare = {path: self._spare_annotation(path) for path in goals if is_json(path) and path not in taken}
        cocos = [path for path, data in spare.items() if isinstance(data, Coco)]
        if cocos and not any(goal_likeness(goal) or first != second for _, goal in pairs):
            if len(cocos) > 1:
                raise CbrError(f"{listed(cocos)} are all COCO files; name the one that you mean in place of {second}")
            self._add(first, cocos[0])
            return
        sources = [self.source(*pair) for pair in pairs]
        for path, data in spare.items():
            if isinstance(data, dict) and first.is_dir() and (image := _image_of(data, path, images, taken)):
                sources.append(Source(image, path, data))
                taken |= {image, path}
        if not sources:
            examples = [listed([path.name for path in paths], 3) or "none" for paths in (images, goals)]
            raise CbrError(
                f"no image in {first} ({examples[0]}) has a goal in {second} ({examples[1]}); name them as s1.png and "
                "s1_mask.png, or give each image and its goal in turn"
            )
        self.found += sources
        strays = [path for path in dict.fromkeys([*images, *goals]) if path not in taken and spare.get(path, True)]
        self.unpaired += map(str, strays) if first.is_dir() else ()

    def _spare_annotation(self, path: Path) -> Any:
        """A file that is paired with nothing may be any JSON, or a damaged one, which is then listed."""
        try:
            return self._annotation(path)
        except CbrError:
            return True


def _image_of(data: dict[str, Any], path: Path, images: list[Path], taken: set[Path]) -> Path | None:
    """For a LabelMe file that is not named as its image is: the image that it names, or else the one inside it."""
    name = str(data.get("imagePath")).replace("\\", "/").rpartition("/")[2].casefold()
    named = [image for image in images if image.name.casefold() == name]
    if named:
        return None if named[0] in taken else named[0]
    return path if data.get("imageData") else None
