"""What Windows does otherwise, simulated: its shells expand no wildcard, and redirect in a legacy code page."""

import runpy
import signal
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from cbrshell.cli import main
from tests.helpers import ROOT, cli


def parsed(*words):
    parser = main._Parser()
    main._subcommand(words[0]).declare(parser.add_argument)
    return parser.parse_intermixed_args(words[1:])


def test_wildcards_are_expanded_in_inputs_alone():
    Path("scans [1]").mkdir()
    for name in ("b.png", "a.png", "f.json", "scans [1]/c.png"):
        Path(name).touch()
    given = parsed("apply", "*.json", "?.png", "-o", "*.png", "scans [1]/*", "none*")
    assert (given.filter, given.output) == ("f.json", "*.png")
    assert given.images == ["a.png", "b.png", "scans [1]/c.png", "none*"]
    assert parsed("texture", "*.png", "-o", "x.png").examples == ["a.png", "b.png"]
    with pytest.raises(SystemExit):
        parsed("explain", "f.json", "*.png")


def test_output_in_a_code_page_takes_any_name(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert cli("-c", '(print "é 日")', encoding="cp1252").stdout == "é \\u65e5\n"


def test_run_py_waits_for_its_tool_and_passes_on_the_status():
    hand_over = runpy.run_path(str(ROOT / "run.py"))["hand_over"]
    windows = mock.patch.dict(hand_over.__globals__, {"os": SimpleNamespace(name="nt")})
    with windows, mock.patch.object(signal, "signal"), pytest.raises(SystemExit) as ended:
        hand_over([sys.executable, "-S", "-c", "import sys; sys.exit(len(sys.argv[1]))", "two words"])
    assert ended.value.code == 9
