"""The %%hy cell magic for IPython and Jupyter."""

import sys
from typing import Any

from IPython.display import Image, display

from cbrshell.pictures.showing import screen
from cbrshell.shell.reports import report
from cbrshell.shell.session import Session


class HyCellError(Exception):
    """Stops the notebook like any error, and shows our report in place of a Python traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


def install(shell: Any) -> None:
    session = Session(shell.user_module)
    if hasattr(shell, "kernel") or not sys.stdout.isatty():  # on a terminal, pictures are drawn as at our own prompt
        screen.notebook = lambda png: display(Image(png))

    def hy(line: str, cell: str) -> Any:
        """Run the cell as Hy, with cbrshell's prelude and the notebook's variables."""
        try:
            return session.run(cell, f"<cell {shell.execution_count}>")
        except Exception as error:
            raise HyCellError(report(error)) from error

    shell.register_magic_function(hy, "cell")
