"""Whether this process is cbrshell's own to tune, as under the command line, or one in which it is a guest."""

import atexit
import gc

# New objects between searches for garbage. Importing Numba makes a great many that never die; searching them,
# then and at exit, would take a fifth of a short run.
GC_THRESHOLD = 50_000

is_ours = False


def take_over() -> None:
    """Tune the whole process for cbrshell. Call it before OpenCV and Numba are first used, which look at `is_ours`."""
    global is_ours
    is_ours = True
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
