"""What a process that `multiprocessing` spawns from a Hy script runs first: the script, as Python does with its own."""

import os
import sys

from cbrshell.shell.launcher import SCRIPT_VARIABLE
from cbrshell.shell.session import Session

if __name__ == "__mp_main__":
    Session.main(sys.modules[__name__]).run_file(os.environ[SCRIPT_VARIABLE])
