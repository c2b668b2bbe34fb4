import ast
import re

import cbrshell as c
from cbrshell.cli.main import SUBCOMMANDS
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.jobs.forms import JobForm

from .helpers import ROOT

# IPython looks for its hook in the package.
ALLOWED_UPWARD = {"__init__": {"shell"}}


def rooms():
    """Each module's line in the architecture's table, counted from the top."""
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("## Rooms")[1].split("\n## ")[0]
    cells = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    return {name: line for line, cell in enumerate(cells) for name in re.findall(r"`(\w+)`", cell)}


def imported(path, known):
    """The rooms that a file names: in imports, deferred imports and, in Hy, anywhere."""
    text = path.read_text("utf-8")
    names = re.findall(r"cbrshell[./]\w+" if path.suffix == ".hy" else r'(?<=deferred\(")cbrshell\.\w+', text)
    for node in ast.walk(ast.parse(text)) if path.suffix == ".py" else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += [f"{getattr(node, 'module', '')}.{alias.name}".strip(".") for alias in node.names]
    parts = (re.split("[./]", name + ".") for name in names)
    return {part[1] if part[1] in known else "__init__" for part in parts if part[0] == "cbrshell"}


def test_imports_run_down_the_rooms():
    lines, package = rooms(), ROOT / "cbrshell"
    for path in [*package.rglob("*.py"), *package.rglob("*.hy")]:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        upward = {name for name in imported(path, lines) if lines[name] < lines[own]}
        assert upward <= ALLOWED_UPWARD.get(own, set()), path


def test_an_editor_can_read_every_public_name():
    statements = ast.parse((ROOT / "cbrshell/__init__.py").read_text("utf-8")).body
    assigned = {node.targets[0].id: node.value for node in statements if isinstance(node, ast.Assign)}
    imports = [alias for node in statements if isinstance(node, ast.ImportFrom) for alias in node.names]
    assert ast.literal_eval(assigned["__all__"]) == c.__all__
    assert len(set(c.__all__)) == len(c.__all__)
    assert set(c.__all__) <= {*assigned, *(alias.asname or alias.name for alias in imports)}


def test_every_job_operation_and_subcommand_is_listed():
    jobs = {name for name, value in vars(c).items() if isinstance(value, JobForm)}
    operations = {name.replace("-", "_") for name, entry in OPERATIONS.items() if entry.built_in}
    assert {"Filter", "Critic", "Net", "CbrWarning", *jobs, *operations} <= set(c.__all__)
    assert all(getattr(c, name).__name__ == name for name in operations)
    files = (ROOT / "cbrshell/cli").glob("*.py")
    assert {path.stem for path in files if "\nUSAGE = " in path.read_text("utf-8")} == set(SUBCOMMANDS)


def files_in(folder):
    return [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]


def test_no_folder_is_crowded():
    package = ROOT / "cbrshell"
    assert len([path for path in files_in(package) if path.suffix in (".py", ".hy")]) <= 4
    for marker in package.rglob("__init__.py"):
        assert len(files_in(marker.parent)) <= 12, marker.parent


def test_the_tests_mirror_the_rooms():
    rooms = {marker.parent.name for marker in ROOT.glob("cbrshell/*/__init__.py")}
    assert {path.relative_to(ROOT).parts[1] for path in ROOT.glob("tests/*/**/test_*.py")} == rooms
