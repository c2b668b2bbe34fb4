"""Help: `doc`, `apropos`, the tour, and the signatures in the toolbar."""

import builtins
import inspect
import math
import sys
from collections.abc import Callable
from typing import Any

import hy

from cbrshell.dsl.core_forms import CORE_FORMS
from cbrshell.dsl.names import JOBS
from cbrshell.errors import CbrError
from cbrshell.jobs.forms import JobForm
from cbrshell.shell.reports import typed
from cbrshell.support.checks import near_miss

TOUR = """\
cbrshell is Hy, a Lisp on Python, with NumPy as np. (f x :k 1) is f(x, k=1).

Arrays    (setv x (uniform 3 4))   #v[1 2 3]   (at x 0 :2)   (.mean x :axis 0)
Imitate   (setv critic (imitate (flowers) :seconds 10))   ; or your examples
          (show (create critic :n 16))
Train     (defpatterns halves [n]
            (setv x (uniform n 2)) #(x (> (at x : 0) 0.5)))
          (show (create (train (backprop-net [2 8 1]) halves) :n 200))
Textures  (show (texture (sample "gravel") :size [400 300]))
Filters   (setv [image goal] (cheque))   (setv f (evolve image goal))
          (show f :on image)   (source f)   (rules f)   (save f "f.json")
Jobs      imitate, train, create, learn, texture and sweep take budgets and
          clauses: :steps 500  :seconds 10  (every 100 ...)  (until ...)
Ctrl-C    pauses a job at break>. Look, change things, then (resume),
          (finish) or (abort).
Keys      Tab completes. Enter runs a complete form; Alt-Enter adds a line.
          Ctrl-R searches history. Ctrl-D leaves. *1 *2 *3 are the last
          values, and *e the last error.
Help      (doc create)   (doc setv)   (apropos "rbf")   cbrshell demo --list"""


def resolve(name: str, names: dict[str, Any]) -> Any:
    """What a possibly dotted name means, without calling anything but attribute lookups; None if nothing."""
    try:
        first, *attributes = map(hy.mangle, name.split("."))
        macro = None if attributes or first in JOBS else names.get("_hy_macros", {}).get(first)
        value = macro or (names[first] if first in names else getattr(builtins, first))
        for attribute in attributes:
            value = getattr(value, attribute)
    except Exception:
        return None
    return value


def parameters_of(value: Any) -> list[inspect.Parameter] | None:
    try:
        return list(inspect.signature(value).parameters.values())
    except (TypeError, ValueError):
        return None


def _shown(parameter: inspect.Parameter) -> str:
    name, default = typed(parameter.name), parameter.default
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return f"{name}..."
    if default is parameter.empty:
        return name
    return f":{name} {hy.repr(list(default) if isinstance(default, tuple) else default)}"


def usage(name: str, value: Any, width: float = math.inf) -> str:
    """How `name` is called, in Lisp notation, with the defaults if they fit in `width`; nothing if it is not known."""
    if name in CORE_FORMS:
        return CORE_FORMS[name][0]
    parameters = parameters_of(value)
    if parameters is None:
        return ""
    clauses = ["clauses..."] if isinstance(value, JobForm) else []
    words = [name, *map(_shown, parameters), *clauses]
    return f"({' '.join(words if len(' '.join(words)) + 2 <= width else (word.split()[0] for word in words))})"


def describe(name: str, value: Any) -> str:
    text = CORE_FORMS[name][1] if name in CORE_FORMS else inspect.getdoc(value) or "It has no documentation."
    return "\n\n".join(filter(None, [usage(name, value), text]))


def print_doc(form: Any, evaluate: Callable[[], Any]) -> None:
    """What `(doc form)` does. `evaluate` gives the form's value, for one that is more than a global name."""
    name = str(form) if isinstance(form, str) else hy.repr(form).removeprefix("'")
    names = evaluate.__globals__
    value = resolve(name, names)
    if value is None and name not in CORE_FORMS:
        try:
            value = evaluate()
        except NameError:
            raise CbrError(f"there is no {name}{near_miss(name, known_names(names))}") from None
    print(describe(name, value))


def known_names(names: dict[str, Any]) -> list[str]:
    """Everything that can be written in this namespace, as it is written."""
    found = {typed(name) for name in (*names, *names.get("_hy_macros", ()), *dir(builtins)) if not name.startswith("_")}
    return sorted(found | CORE_FORMS.keys())


def apropos(word: str) -> None:
    """List the names whose spelling or help holds `word`.

    Example:
        (apropos "rbf")
    """
    names, word, found = sys._getframe(1).f_globals, str(word).lower().removeprefix(":"), []
    for name in known_names(names):
        value = resolve(name, names)
        if name in CORE_FORMS or (callable(value) and value is not getattr(builtins, hy.mangle(name), None)):
            text = CORE_FORMS[name][1] if name in CORE_FORMS else inspect.getdoc(value) or ""
            if word in name.lower() or word in text.lower():
                found.append((word not in name.lower(), f"{name:18} {(text.splitlines() or [''])[0]}"))
    print("\n".join(line for _, line in sorted(found)) or f"Nothing mentions {word}.")
