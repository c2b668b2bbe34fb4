"""Pillow's limit and its warning belong to whoever owns the process."""

import struct
import threading
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cbrshell as c
from cbrshell.images.formats import pillow
from cbrshell.images.stacks import open_stack

PIXELS = np.arange(40 * 60, dtype=np.uint8).reshape(40, 60)


@pytest.fixture(autouse=True)
def strict_host():
    with warnings.catch_warnings(action="error"):
        yield


def claiming(width, height):
    """A PNG whose header gives this size."""
    c.save_image(PIXELS, "claim.png")
    whole = Path("claim.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", width, height) + whole[24:29]
    Path("claim.png").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    return "claim.png"


def test_our_limit_holds_for_us_and_pillows_for_the_host():
    before = Image.MAX_IMAGE_PIXELS, list(warnings.filters)
    with open_stack(claiming(25_000, 10_000)) as stack:
        assert stack.size() == (10_000, 25_000)
    for height in (10_001, 30_000):  # Pillow would warn of the first, and refuses the second
        with pytest.raises(c.CbrError, match="more than the limit of 250,000,000"):
            c.load_image(claiming(25_000, height))
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == before
    with pytest.raises(Image.DecompressionBombWarning), open(claiming(10_000, 10_000), "rb") as file:
        Image.open(file)


def test_a_thread_that_finishes_leaves_the_limit_raised_for_one_that_still_reads(monkeypatch):
    """The host's limit is lowered here, so that a small image stands for one of 200 megapixels."""
    path = "x.png"
    c.save_image(PIXELS, path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(pillow, "_BAND_PIXELS", 1000)  # Pillow checks each band that is cut out
    has_begun, may_go_on, copied_out = threading.Event(), threading.Event(), pillow._copied_out

    def held_up(*arguments, **options):
        if not has_begun.is_set():
            has_begun.set()
            assert may_go_on.wait(10)
        return copied_out(*arguments, **options)

    monkeypatch.setattr(pillow, "_copied_out", held_up)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(c.load_image, path)
        assert has_begun.wait(10)
        np.testing.assert_array_equal(c.load_image(path), PIXELS)
        may_go_on.set()
        np.testing.assert_array_equal(slow.result(), PIXELS)
    assert Image.MAX_IMAGE_PIXELS == 100
