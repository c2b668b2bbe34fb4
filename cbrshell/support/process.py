"""Whether this process is cbrshell's own to tune, as under the command line, or one in which it is a guest."""

import atexit
import gc
import io
import sys
import time

# New objects between searches for garbage. Importing Numba makes a great many that never die; searching them,
# then and at exit, would take a fifth of a short run.
GC_THRESHOLD = 50_000

is_ours = False

BEFORE_IMPORT = 60  # seconds for which a program may have run before it imports cbrshell
EARLIEST = {
    clock: clock() - BEFORE_IMPORT for clock in (time.time, time.monotonic, time.perf_counter)
}  # of its readings


def take_over() -> None:
    """Tune the whole process for cbrshell. Call it before OpenCV and Numba are first used, which look at `is_ours`."""
    global is_ours
    is_ours = True
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    _print_any_text()


def _print_any_text() -> None:
    """Escape what the output's encoding lacks, as Python does on stderr. Windows redirects it in a legacy code page."""
    out = sys.stdout
    if isinstance(out, io.TextIOWrapper) and (out.encoding, out.errors) != ("utf-8", "surrogateescape"):
        out.reconfigure(errors="backslashreplace")
