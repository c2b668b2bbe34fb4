"""The output of a batch that also measures: the mask as ever, its objects, and pictures of them."""

from typing import Any, NamedTuple

import numpy as np

from cbrshell.filters.batches.outputs import INSTANCES, OVERLAY, Findings, Masks, Output, OutputFile
from cbrshell.filters.filter import Filter
from cbrshell.filters.objects import overlays
from cbrshell.filters.objects.detection import SURE, detect, doubt_of
from cbrshell.filters.objects.labelling import checked_area, find_objects
from cbrshell.filters.objects.measuring import measure
from cbrshell.filters.objects.units import PixelSize
from cbrshell.images.formats.marks import Mark
from cbrshell.images.formats.metadata import Metadata
from cbrshell.images.paint import Paint
from cbrshell.support.arrays import Array


class Options(NamedTuple):
    split: bool
    min_area: int | None
    pixel_size: PixelSize | None
    overlay: bool
    instances: bool
    report: bool

    @classmethod
    def checked(cls, split: Any, min_area: Any, pixel_size: Any, *pictures: Any) -> "Options":
        return cls(bool(split), checked_area(min_area), PixelSize.given(pixel_size), *map(bool, pictures))


class Study:
    def __init__(self, plain: Output, paint: Paint, threshold: float | None, options: Options) -> None:
        self._plain, self._threshold, self._options = plain, threshold, options
        self._colours = overlays.outline_colours(paint)
        self.settings = options._asdict() | {"pixel_size": options.pixel_size and list(options.pixel_size)}
        self.files = list(plain.files)
        if options.overlay:
            self.files.append(OutputFile("-overlay", Mark(OVERLAY)))
        if options.instances:  # a PNG could number only 65,535
            self.files.append(OutputFile("-objects", Mark(INSTANCES), suffix=".tif"))

    def __call__(self, filter: Filter, image: Array, metadata: Metadata) -> tuple[list[Array], Findings]:
        options, size = self._options, self._options.pixel_size or PixelSize.of(metadata)
        classes, sureness = detect(filter, image, self._threshold)
        doubt = doubt_of(classes, sureness)
        found = find_objects(classes, options.split, options.min_area)
        objects = measure(found, image, sureness, size)
        objects["score"] = np.round(objects["score"] / SURE, 4)  # further digits would be noise
        del sureness  # a large image has no room for it beside what follows
        if options.min_area:
            classes *= found.labels > 0
        is_mask = isinstance(self._plain, Masks)
        made = [filter.paint.apply(classes)] if is_mask else self._plain(filter, image, metadata)[0]
        picture = b""
        if options.overlay or options.report:
            shown, outlines = overlays.viewable(filter.prepared(image)), overlays.outlines_of(found.labels, classes)
            if options.report:
                picture = overlays.thumbnail(shown, outlines, self._colours)
            if options.overlay:
                made.append(overlays.overlay(shown, outlines, self._colours))
        if options.instances:
            made.append(found.labels.view(np.uint32))
        return made, Findings(objects, classes.size, doubt, size.unit if size else None, picture)
