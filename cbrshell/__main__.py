"""`python -m cbrshell`."""

import sys

from cbrshell.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
