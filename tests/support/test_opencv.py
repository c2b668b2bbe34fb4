from types import ModuleType

import pytest

from cbrshell.support.opencv import attribute_of


def test_opencv_has_one_thread_until_our_last_call_ends_however_it_does():
    opencv = ModuleType("cv2")
    opencv.threads, opencv.CONSTANT = 5, 7
    opencv.getNumThreads = lambda: opencv.threads
    opencv.setNumThreads = lambda count: setattr(opencv, "threads", count)
    opencv.next = next  # a built-in function, as OpenCV's are, that lets us look while it runs
    advance = attribute_of(opencv, "next")

    def overlapping_calls():
        yield advance(opencv.threads for _ in "."), opencv.threads

    assert advance(overlapping_calls()) == (1, 1)
    with pytest.raises(StopIteration):
        advance(iter(()))
    assert opencv.threads == 5
    assert attribute_of(opencv, "CONSTANT") == 7
