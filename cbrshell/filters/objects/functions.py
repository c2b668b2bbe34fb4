"""`objects` and `label-objects`, for masks in a script."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import as_image, as_list
from cbrshell.images.labels import as_labels, is_marked
from cbrshell.jobs.table import Table
from cbrshell.storage.annotated import carried_paint
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite
from cbrshell.support.lazy import deferred

labelling = deferred("cbrshell.filters.objects.labelling")
measuring = deferred("cbrshell.filters.objects.measuring")
units = deferred("cbrshell.filters.objects.units")


def _classes(mask: Any) -> Array:
    classes = as_labels(mask, what="the mask")
    if classes.ndim != 2 or not classes.size:
        raise CbrError(f"a mask must have shape [h w], not {list(classes.shape)}; give slices as a list")
    return classes * is_marked(classes) if np.ma.is_masked(mask) else classes


def label_objects(mask: Array, split: bool = False, min_area: int | None = None) -> Array:
    """An image that holds 0, or each object's number in the table that `objects` gives with the same options.

    Example:
        (label-objects (f image) :split True)
    """
    return labelling.find_objects(_classes(mask), bool(split), labelling.checked_area(min_area)).labels


def objects(
    mask: Any,
    image: Any = None,
    scores: Any = None,
    split: bool = False,
    min_area: int | None = None,
    pixel_size: Any = None,
) -> Table:
    """A table with a row for each object of a mask or label image, or of a list of them: its class, place and size.

    With the `image`, it has the mean of each channel, and with the filter's `scores` their mean. `split` parts touching
    cells, `min-area` drops objects of fewer pixels, and a `pixel-size` such as "0.25um" adds sizes in that unit.

    Example:
        (objects (f image) image :min-area 20)
    """
    masks, size, least = as_list(mask), units.PixelSize.given(pixel_size), labelling.checked_area(min_area)
    images, all_scores = ([None] * len(masks) if given is None else as_list(given) for given in (image, scores))
    if not len(masks) == len(images) == len(all_scores):
        raise CbrError(f"there are {len(masks)} mask(s), so there must be as many images and scores, or none")
    table = Table(settings=["image", "class", "object"])
    for number, (mask, image, scores) in enumerate(zip(masks, images, all_scores, strict=True), 1):
        image = None if image is None else as_image(image)
        classes = as_labels(_classes(mask), None if image is None else image.shape, "the mask")
        found = labelling.find_objects(classes, bool(split), least)
        records = measuring.measure(found, image, None if scores is None else _own_scores(scores, classes), size)
        columns = {"image": [number] * len(records)} | {name: records[name].tolist() for name in records.dtype.names}
        if paint := carried_paint(mask):
            names = [paint.name(label) for label in range(len(paint))]
            columns["class"] = [names[label] for label in columns["class"]]
        if size:
            columns["unit"] = [size.unit] * len(records)
        table += (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return table if table else Table(settings=columns)  # without rows, it still saves its header


def _own_scores(scores: Any, classes: Array) -> Array:
    """That of each pixel's class."""
    scores = finite("the scores", scores)
    if scores.shape[:2] != classes.shape or scores.ndim > 3 or (*scores.shape, 2)[2] <= classes.max():
        raise CbrError(f"the scores must be those of the mask's image and classes, not of shape {list(scores.shape)}")
    return scores if scores.ndim == 2 else np.take_along_axis(scores, classes[..., None], 2)[..., 0]
