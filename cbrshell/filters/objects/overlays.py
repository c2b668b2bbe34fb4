"""Objects' outlines, drawn on their image."""

import math

import numpy as np

from cbrshell.images.depth import channels_of
from cbrshell.images.paint import Paint, default_colours
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

ORANGE = (255, 128, 0)  # which shows on black, on white and on grey
VIVID = 64  # the least gap between the channels of a colour that shows on a grey image
THUMBNAIL = 480  # pixels on the longer side
QUALITY = 85  # of its JPEG


def outline_colours(paint: Paint) -> Array:
    """For each class, uint8 RGB: those of the goals, unless some would be lost on a grey image."""
    colours = np.array(paint.colours, np.uint8)[:, :3]
    if np.ptp(colours[1:], axis=1).min() >= VIVID:
        return colours
    return np.array(default_colours(len(paint)) if len(paint) > 2 else [ORANGE] * 2, np.uint8)[:, :3]


def viewable(image: Array) -> Array:
    """An 8-bit image as grey or RGB. Of other numbers of channels, each pixel shows its brightest."""
    return image if channels_of(image) in (1, 3) else image.max(2)


def outlines_of(labels: Array, classes: Array) -> Array:
    """The class of each pixel of an object that lies beside a pixel of no object or of another, and elsewhere 0."""
    is_outline = np.ones(labels.shape, bool)
    inner = labels[1:-1, 1:-1]
    is_outline[1:-1, 1:-1] = inner != labels[:-2, 1:-1]
    for beside in (labels[2:, 1:-1], labels[1:-1, :-2], labels[1:-1, 2:]):
        is_outline[1:-1, 1:-1] |= inner != beside
    is_outline &= labels > 0
    return classes * is_outline


def overlay(shown: Array, outlines: Array, colours: Array) -> Array:
    picture = shown.copy() if shown.ndim == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB)
    is_outline = outlines > 0
    picture[is_outline] = colours[outlines[is_outline]]
    return picture


def thumbnail(shown: Array, outlines: Array, colours: Array) -> bytes:
    """A small overlay as JPEG, in which the smallest object still shows."""
    step = math.ceil(max(outlines.shape) / THUMBNAIL)
    outlines = cv2.dilate(outlines, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    picture = overlay(cv2.resize(shown, outlines.shape[::-1], interpolation=cv2.INTER_AREA), outlines, colours)
    full_colour = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]  # or thin lines turn grey
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, QUALITY, *full_colour])[1].tobytes()
