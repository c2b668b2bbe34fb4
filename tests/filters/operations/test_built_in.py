import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import cbrshell as c
from cbrshell.filters.operations import built_in
from cbrshell.filters.operations.built_in import BUILT_IN
from tests.filters.shared import noise


def call(entry, image, size):
    images = [image, image[::-1]][: entry.arity] if entry.colour else [c.blur(image, 3), image][-entry.arity :]
    return getattr(c, entry.name.replace("-", "_"))(*images, *([size] if entry.sizes else []))


@pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: entry.name)
def test_operations_take_any_shape_and_read_no_further_than_they_say(entry):
    for shape in [(1, 1), (1, 9), (4, 1), (2, 2)]:
        for image in (noise(*shape, 3), np.full((*shape, 3), 77, np.uint8)):
            result = call(entry, image, (entry.sizes or [0])[-1])
            assert (result.shape, result.dtype) == (shape, np.uint8)
    for size in entry.sizes:
        image, reach = noise(260, 250), entry.passes * (size // 2)
        whole, part = (entry.function(np.ascontiguousarray(one), size) for one in (image, image[7:, 13:]))
        np.testing.assert_array_equal(whole[7 + reach :, 13 + reach :], part[reach:, reach:])


def test_operations_equal_their_definitions():
    image = noise(20, 30)
    windows, inner = sliding_window_view(image, (3, 3)).astype(int), (slice(1, -1),) * 2
    cross = np.sort(windows.reshape(18, 28, 9)[..., [1, 3, 4, 5, 7]], axis=2)
    np.testing.assert_array_equal(c.erode(image, 3)[inner], windows.min((2, 3)))
    np.testing.assert_array_equal(c.owa(image, 3)[inner], cross @ [6, 4, 3, 2, 1] // 16)
    np.testing.assert_allclose(c.box_blur(image, 3)[inner], windows.mean((2, 3)), atol=0.5)
    np.testing.assert_array_equal(
        np.bitwise_count(c.texture_number(image, 3))[inner], (windows > image[inner][..., None, None]).sum((2, 3))
    )
    for size in (3, 5, 9, 13, 35):
        closed = cv2.morphologyEx(np.pad(image, size, "edge"), cv2.MORPH_CLOSE, np.ones((size, size), np.uint8))
        np.testing.assert_array_equal(c.black_hat(image, size), closed[size:-size, size:-size] - image)
    lines = np.zeros((40, 40), np.uint8)
    lines[5, 5:20] = lines[30:33, 5:8] = 200
    lines[range(35, 20, -1), range(20, 35)] = 100
    np.testing.assert_array_equal(c.line_opening(lines, 9), lines * (c.opening(lines, 3) == 0))  # only the blob goes
    np.testing.assert_array_equal(c.average(image, ~image[::-1]), (image.astype(int) + ~image[::-1]) // 2)


def test_morphology_on_a_mask_gives_a_mask():
    grown = c.dilate(np.pad([[True]], 3), 3)
    assert grown.dtype == bool and grown.sum() == 9


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_a_lookup_needs_no_16_bit_table_of_opencv_4(dtype, monkeypatch):
    rng = np.random.default_rng(0)
    first, second = rng.integers(256, size=(2, 5, 7), dtype=np.uint8)
    matrix = rng.integers(200, size=(256, 256)).astype(dtype)
    monkeypatch.setattr(built_in.cv2, "getVersionMajor", lambda: 4)
    monkeypatch.setattr(built_in.cv2, "LUT", None)
    np.testing.assert_array_equal(built_in.look_up(first, second, matrix), matrix[first, second], strict=True)
