"""Taking an image to the scale at which a filter works, and the filter's votes back. Export copies this."""

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import MAX_PIXELS, channels_of
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

RESIZED_AT_ONCE = 4  # channels: the most that OpenCV averages
SHARE_BITS = 7  # of the shares in which two neighbours are mixed


def shrunk(image: Array, factor: float) -> Array:
    """A uint8 image in which each pixel stands for `factor` by `factor` of this one's. Below 1, that enlarges it."""
    if factor == 1:
        return image
    if channels_of(image) > RESIZED_AT_ONCE:
        return cv2.merge([shrunk(plane, factor) for plane in cv2.split(image)])
    height, width = image.shape[:2]
    if height * width > MAX_PIXELS * factor**2:
        raise CbrError(
            f"enlarged {1 / factor:.3g} times, as the filter needs, it would have over {MAX_PIXELS:,} pixels"
        )
    lacking = [max(int(factor + 1) - side, 0) for side in (height, width)]  # for one whole pixel
    if any(lacking):
        image = cv2.copyMakeBorder(image, 0, lacking[0], 0, lacking[1], cv2.BORDER_REPLICATE)
    method = cv2.INTER_AREA if factor > 1 else cv2.INTER_LINEAR_EXACT
    return cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=method)


def _between(pixels: range, factor: float, length: int) -> tuple[Array, Array, Array]:
    """The two of `length` shrunk pixels between which each of the `pixels` lies, and the second one's share."""
    places = ((np.arange(pixels.start, pixels.stop) + 0.5) / factor - 0.5).clip(0, length - 1)
    before = places.astype(int)
    return before, np.minimum(before + 1, length - 1), np.rint((places - before) * 2**SHARE_BITS).astype(np.int32)


def enlarged(votes: Array, factor: float, rows: range, columns: range) -> Array:
    """The int16 votes of a shrunk image, at some pixels of the original. They are interpolated in whole numbers."""
    above, below, lower_shares = _between(rows, factor, len(votes))
    left, right, right_shares = _between(columns, factor, votes.shape[1])
    near = votes[above[0] : below[-1] + 1].astype(np.int32)
    wide = near.take(left, 1) * (2**SHARE_BITS - right_shares) + near.take(right, 1) * right_shares
    mixed = wide.take(above - above[0], 0)
    mixed *= 2**SHARE_BITS - lower_shares[:, None]
    mixed += wide.take(below - above[0], 0) * lower_shares[:, None]
    mixed >>= 2 * SHARE_BITS
    return mixed.astype(np.int16)
