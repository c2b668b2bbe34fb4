"""Each image operation as its description has it, in slow, plain NumPy on wide integers, with no code of the product's."""

import itertools

import numpy as np


def moved(image, down, right):
    """The pixel that lies so far from each one; beyond the edge the image goes on as it is there."""
    rows, columns = (
        np.clip(np.arange(side) + by, 0, side - 1) for side, by in zip(image.shape, (down, right), strict=True)
    )
    return image[rows][:, columns]


def row(image, size):
    return np.array([moved(image, 0, by) for by in range(-(size // 2), size // 2 + 1)])


def column(image, size):
    return np.array([moved(image, by, 0) for by in range(-(size // 2), size // 2 + 1)])


def byte(values):
    return np.clip(values, 0, 255)


def nearest(values):
    return np.rint(values).astype(int)


def on_endless_image(function):
    """For operations of two passes, the second of which reads the first's result beyond the edge."""
    return lambda image, size: function(np.pad(image, size, "edge"), size)[size:-size, size:-size]


def erode(image, size):
    return column(row(image, size).min(0), size).min(0)


def dilate(image, size):
    return column(row(image, size).max(0), size).max(0)


opening = on_endless_image(lambda image, size: dilate(erode(image, size), size))
closing = on_endless_image(lambda image, size: erode(dilate(image, size), size))


def box_blur(image, size):
    return nearest(column(row(image, size).sum(0), size).sum(0) / size**2)


def blur(image, size):
    if size > 7:
        return box_blur(box_blur(image, size // 2 | 1), size // 2 | 1)
    bell = np.array({3: [1, 2, 1], 5: [1, 4, 6, 4, 1], 7: [2, 7, 14, 18, 14, 7, 2]}[size])
    sums = np.tensordot(bell, column(np.tensordot(bell, row(image, size), 1), size), 1)
    return (sums + bell.sum() ** 2 // 2) // bell.sum() ** 2


def lines(size):
    """For each of eight directions, the eight places that are spread along a line of `size` pixels."""
    for turn in range(8):
        half = np.rint((size - 1) / 2 * np.array([np.sin(turn * np.pi / 8), np.cos(turn * np.pi / 8)]))
        moves = np.diff([nearest(2 * half * share) for share in (0, 4 / 7, 6 / 7, 1)], axis=0)
        yield [np.dot(taken, moves) - half.astype(int) for taken in itertools.product((0, 1), repeat=3)]


def along(image, line):
    return np.array([moved(image, *place) for place in line])


@on_endless_image
def line_opening(image, size):
    return np.max([along(along(image, line).min(0), line).max(0) for line in lines(size)], axis=0)


def streaks(image, size):
    return np.array([along(image, line).mean(0) for line in lines(size)])


def compass(image, distance):
    """The neighbours to the east, south-east, south and so on."""
    slant = max(1, round(distance / 2**0.5))
    signs = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
    return np.array([moved(image, *np.multiply(sign, slant if all(sign) else distance)) for sign in signs])


def ratio(first, second):
    return 255 * (2 * first + 1) // (2 * (first + second + 1))


def deviation(image, size):
    return box_blur(byte(4 * abs(image - box_blur(image, size))), size)


def standout(image, size):
    offset = np.clip(image - box_blur(image, size), -128, 127)
    return 128 + 127 * offset // (abs(offset) + deviation(image, size) + 2)


def valleys(image, size):
    around = compass(blur(image, size), size // 2)
    return byte(64 + 4 * (np.minimum(around[:4], around[4:]).max(0) - blur(image, size)))


def edges(image, size):
    around = compass(blur(image, size), size // 4 + 1)
    return byte(2 * abs(around[:4] - around[4:]).max(0))


def owa(image, size):
    return np.tensordot([6, 4, 3, 2, 1], np.sort([image, *compass(image, size // 2)[::2]], axis=0), 1) // 16


DEFINITIONS = {
    "blur": blur,
    "box-blur": box_blur,
    "blur-across": lambda image, size: nearest(row(image, size).mean(0)),
    "blur-down": lambda image, size: nearest(column(image, size).mean(0)),
    "median-blur": lambda image, size: np.median([column(one, size) for one in row(image, size)], axis=(0, 1)),
    "erode": erode,
    "dilate": dilate,
    "opening": opening,
    "closing": closing,
    "top-hat": lambda image, size: image - opening(image, size),
    "black-hat": lambda image, size: closing(image, size) - image,
    "local-range": lambda image, size: dilate(image, size) - erode(image, size),
    "line-opening": line_opening,
    "line-closing": lambda image, size: 255 - line_opening(255 - image, size),
    "light-streaks": lambda image, size: streaks(image, size).max(0),
    "dark-streaks": lambda image, size: streaks(image, size).min(0),
    "contrast": lambda image, size: byte(128 + 2 * (image - box_blur(image, size))),
    "deviation": deviation,
    "standout": standout,
    "flatten": lambda image, size: ratio(image, closing(image, size)),
    "stretch": lambda image, size: ratio(image - erode(image, size), dilate(image, size) - image),
    "valleys": valleys,
    "ridges": lambda image, size: valleys(255 - image, size),
    "pits": lambda image, size: byte(128 + 4 * (compass(blur(image, size), size // 2 + 1).min(0) - blur(image, size))),
    "edges": edges,
    "slope-across": lambda image, size: byte(128 + moved(image, 0, size // 2) - moved(image, 0, -(size // 2))),
    "slope-down": lambda image, size: byte(128 + moved(image, size // 2, 0) - moved(image, -(size // 2), 0)),
    "owa": owa,
    "texture-number": lambda image, size: np.tensordot(2 ** np.arange(8), compass(image, size // 2) > image, 1),
    "invert": lambda image: 255 - image,
    "subtract": lambda first, second: byte(first - second),
    "compare": lambda first, second: byte(128 + first - second),
    "average": lambda first, second: (first + second) // 2,
    "darker": np.minimum,
    "lighter": np.maximum,
    "ratio": ratio,
    "redness": lambda photo: byte(128 + photo[..., 0] - photo[..., 1]),
    "blueness": lambda photo: byte(128 + photo[..., 2] - (photo[..., 0] + photo[..., 1]) // 2),
}

# A mean of eight is taken as three halvings, each rounded down. The digests hold the last bit.
SHORTFALL = {"light-streaks": 1.5, "dark-streaks": 1.5}
