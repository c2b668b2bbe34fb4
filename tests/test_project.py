import ast
import re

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
