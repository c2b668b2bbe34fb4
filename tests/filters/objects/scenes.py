"""Pictures of known objects, and filters whose masks are known."""

import csv

import numpy as np

import cbrshell as c
from cbrshell.filters.filter import Filter
from cbrshell.images.paint import Paint

RED, BLUE, WHITE = (220, 40, 40, 255), (40, 90, 220, 255), (255, 255, 255, 255)
DARK, MIDDLE, LIGHT = 20, 130, 240


def _lookup(cells):
    """A lookup whose matrix has these greys for the image's levels."""
    return c.make_filter(lambda image: c.lookup(image, image, cells[:, None].repeat(256, 1))).lookups[0]


def dark_filter(**options):
    """It marks what is darker than 128, and is the surer the darker that is."""
    return Filter([_lookup(np.arange(256))], **options)


def three_classes(names=None):
    """DARK is class 1, red, and MIDDLE is class 2, blue."""
    levels = np.arange(256)
    (first, second, one), (_, _, two) = (_lookup(np.where(abs(levels - at) < 50, 0, 255)) for at in (DARK, MIDDLE))
    return Filter([(first, second, *one, *two)], paint=Paint([WHITE, RED, BLUE], names))


def ellipses(shape, *each):
    """Each is x, y and a radius, and perhaps a half-length along x."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.any([np.hypot((x - one[0]) / one[-1], (y - one[1]) / one[2]) <= 1 for one in each], 0)


def photograph(labels):
    return np.array([LIGHT, DARK, MIDDLE], np.uint8)[labels.astype(int)]


def rows(path, **options):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, **options))
