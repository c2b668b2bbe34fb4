"""The columns that describe objects. Where scikit-image's `regionprops` has one, the definition is its."""

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.filters.objects.labelling import Objects
from cbrshell.filters.objects.shapes import is_on_border, shapes
from cbrshell.filters.objects.units import PixelSize
from cbrshell.images.depth import MAX_CHANNELS
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

BOX = {"left": kernels.LEFT, "top": kernels.TOP, "right": kernels.RIGHT, "bottom": kernels.BOTTOM}
LENGTHS = ("perimeter", "major_axis", "minor_axis", "length", "width")
PHYSICAL = tuple(f"physical_{name}" for name in ("area", "x", "y", *LENGTHS))
MEANS = tuple(f"mean_{number}" for number in range(1, MAX_CHANNELS + 1))
USUAL = ("class", "object", "area", "x", "y", *BOX, *LENGTHS, "on_border")
COLUMNS = (*USUAL, "score", *MEANS, *PHYSICAL)  # all that there may be, in their order


def measure(found: Objects, image: Array | None, scores: Array | None, size: PixelSize | None) -> Array:
    """A record for each object. `scores`, of shape (h, w), is that of each pixel's own class."""
    count = len(found.classes)
    box = {name: found.sums[:, column].astype(np.int32) for name, column in BOX.items()}
    columns = {"class": found.classes, "object": np.arange(1, count + 1, dtype=np.int32), **box}
    columns |= shapes(found.sums, 1, 1) | {"area": found.areas}
    columns["on_border"] = is_on_border(found.sums, found.labels.shape)
    given = [(names, values) for names, values in ((("score",), scores), (MEANS, image)) if values is not None]
    planes = (np.ascontiguousarray(np.atleast_3d(values)) for _, values in given)
    all_sums = spread(lambda values: kernels.sums_over(found.labels, values, count), planes, polls=False)
    for (names, _), sums in zip(given, all_sums, strict=True):
        columns |= dict(zip(names, sums.T / found.areas, strict=False))
    if size:
        columns |= {f"physical_{name}": values for name, values in shapes(found.sums, *size[:2]).items()}
    records = np.empty(count, [(name, columns[name].dtype) for name in COLUMNS if name in columns])
    for name, values in columns.items():
        records[name] = values
    return records
