"""Errors as the user should see them: their own frames, their own names, and the bracket that was left open."""

import builtins
import inspect
import linecache
import re
import traceback
from functools import cache
from types import FrameType

import hy

import cbrshell
from cbrshell.errors import CbrError
from cbrshell.jobs.reach.libraries import is_users
from cbrshell.support.checks import near_miss
from cbrshell.support.lazy import deferred

lexer = deferred("cbrshell.shell.lexer")

MOST_FRAMES = 12  # of the user's, counted from the innermost
MOST_CAUSES = 9  # that are followed back from an error
FORM_LINES = 3  # of the failing form, in which the spelling of a name is looked for


def typed(name: str) -> str:
    """A Python name as it is written in Hy."""
    try:
        return str(hy.unmangle(name))
    except (KeyError, ValueError):
        return name


def _excerpt(filename: str, line: int, column: int | None = None, width: int = 1, place: str = "") -> list[str]:
    source = linecache.getline(filename, line).rstrip().replace("\t", " ")
    lines = [f"{filename}:{line}{place}"]
    if source.strip():
        lines.append(f"    {source.lstrip()}")
        indent = len(source) - len(source.lstrip())
        if column is not None and 0 < width < len(source.lstrip()) and column >= indent:
            lines.append("    " + " " * (column - indent) + "^" * width)
    return lines


def _syntax_report(error: SyntaxError) -> list[str]:
    filename, message = error.filename or "", str(error.msg).strip()
    text = "".join(linecache.getlines(filename))
    if isinstance(error, hy.PrematureEndOfInput) and (token := lexer.left_open(text)):
        what = "string" if token.kind == "string" else token.text
        line, column = text.count("\n", 0, token.start) + 1, lexer.column_of(text, token.start)
        return [*_excerpt(filename, line, column), f"SyntaxError: this {what} is never closed"]
    if message.startswith("expanding macro"):
        first, *_, last = (message + "\n").splitlines() + [""] * (message.count("\n") == 0)
        message = f"in {typed(first.split()[-1])}: {re.sub(r'^ *(SyntaxError: |TypeError: [^ ]+ )', '', last)}"
    return [*_excerpt(filename, error.lineno or 1, (error.offset or 1) - 1), f"SyntaxError: {message}"]


def _suggestion(error: BaseException, frame: FrameType | None) -> str:
    if isinstance(error, NameError) and error.name and frame:
        macros = [*frame.f_globals.get("_hy_macros", ()), *vars(builtins)["_hy_macros"]]
        if error.name in macros:
            return f"; it is a macro, which works only at the head of a form: ({typed(error.name)} ...)"
        return near_miss(typed(error.name), map(typed, [*frame.f_locals, *frame.f_globals, *macros, *dir(builtins)]))
    if isinstance(error, AttributeError) and error.name:
        return near_miss(typed(error.name), map(typed, dir(error.obj)))
    unknown = re.match(r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'", str(error))
    if isinstance(error, TypeError) and unknown and frame:
        function = frame.f_globals.get(_public_names().get(unknown[1], unknown[1]))
        if inspect.isfunction(function) or inspect.isclass(function):
            return near_miss(
                f":{typed(unknown[2])}", (f":{typed(name)}" for name in inspect.signature(function).parameters)
            )
    return ""


@cache
def _public_names() -> dict[str, str]:
    """The names under which constructors appear in the prelude."""
    return {
        f"{value.__name__}.__init__": name
        for name in cbrshell.__all__
        if inspect.isclass(value := getattr(cbrshell, name))
    }


def _message(error: BaseException, sources: list[str]) -> str:
    """The error's text, with each Python name that stands for something in `sources` spelled as it is there."""
    words = {
        part
        for source in sources
        for token in lexer.tokens(source)
        if token.kind == "atom"
        for part in token.text.lstrip(":").split(".")
    }
    spellings = {hy.mangle(word): word for word in words if word}
    text = re.sub(r"\. Did you mean '\w+'\?$", "", str(error))
    text = re.sub(r"\w+\.__init__", lambda found: _public_names().get(found[0], found[0]), text)
    if isinstance(error, KeyError | OSError):  # these quote data, not names
        return text
    return re.sub(r"\w+", lambda word: typed(word[0]) if "hyx_" in word[0] else spellings.get(word[0], word[0]), text)


def _one_report(error: BaseException) -> list[str]:
    if isinstance(error, SyntaxError) and error.filename and is_users(error.filename):
        return _syntax_report(error)
    if isinstance(error, hy.errors.HyLanguageError) and getattr(error, "filename", None):
        return _syntax_report(error)
    frames = [
        (frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if is_users(frame.f_code.co_filename)
    ]
    first_in_hy = next((at for at, (frame, _) in enumerate(frames) if "_hy_macros" in frame.f_globals), 0)
    frames = frames[first_in_hy:]
    if isinstance(error, CbrError) or (isinstance(error, OSError) and error.filename):
        place = f"{frames[-1][0].f_code.co_filename}:{frames[-1][1]}: " if frames else ""
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
        return [f"{'' if place.startswith('<input') else place}error: {cause}"]
    lines = [f"... {len(frames) - MOST_FRAMES} earlier calls"] if len(frames) > MOST_FRAMES else []
    for frame, line in frames[-MOST_FRAMES:]:
        name = frame.f_code.co_name
        lines += _excerpt(
            frame.f_code.co_filename, line, place="" if name.startswith(("<", "_hy_")) else f", in {typed(name)}"
        )
    sources = [
        linecache.getline(frame.f_code.co_filename, line + more)
        for frame, line in frames[-1:]
        for more in range(FORM_LINES)
    ]
    message = _message(error, sources) + _suggestion(error, frames[-1][0] if frames else None)
    return [*lines, f"{type(error).__name__}: {message}".removesuffix(": "), *getattr(error, "__notes__", ())]


def report(error: BaseException, depth: int = 0) -> str:
    """The error and its causes, earliest first."""
    text = "\n".join(_one_report(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if (
        cause is None
        or depth >= MOST_CAUSES
        or isinstance(error, CbrError | hy.errors.HyLanguageError)
        or getattr(cause, "_was_reported", False)
    ):
        return text
    joint = "which caused" if error.__cause__ else "and while that was being handled"
    return f"{report(cause, depth + 1)}\n\n{joint}:\n{text}"
