"""The line editor: highlighting, indentation, completion, the toolbar and history."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_completions, is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style

from cbrshell.dsl.core_forms import CORE_FORMS
from cbrshell.dsl.names import JOBS, PUBLIC
from cbrshell.shell import help, lexer
from cbrshell.shell.reports import typed
from cbrshell.shell.session import Session

_NUMBER = re.compile(r"[-+]?(\d[\d_,]*\.?\d*|\.\d+)(e[-+]?\d+)?j?|0[xob][\da-f_]+|True|False|None|NaN|-?Inf", re.I)
_STYLES = {"comment": "ansibrightblack", "string": "ansigreen", "number": "ansicyan", "keyword": "ansiyellow"}
_STYLES |= {"form": "ansimagenta bold", "prelude": "ansiblue", "partner": "reverse", "prompt": "bold"}
_JOBS = tuple(map(typed, JOBS))


class Highlighter(Lexer):
    def __init__(self, session: Session) -> None:
        self.session = session

    def style_of(self, token: lexer.Token) -> str:
        if token.kind != "atom":
            return token.kind
        name = token.text.replace("-", "_")
        if token.text in CORE_FORMS or token.text in ("->", "->>") or name in self.session.names["_hy_macros"]:
            return "form"
        if name in PUBLIC:
            return "prelude"
        return "keyword" if name.startswith(":") else "number" if _NUMBER.fullmatch(token.text) else "atom"

    def lex_document(self, document: Document) -> Callable[[int], Any]:
        lines: list[list[tuple[str, str]]] = [[]]
        for token in lexer.tokens(document.text):
            style, (first, *rest) = f"class:{self.style_of(token)}", token.text.split("\n")
            lines[-1].append((style, first))
            lines += [[(style, part)] for part in rest]
        return lambda number: lines[number] if number < len(lines) else []


class BracketMatcher(Processor):
    """Unlike prompt_toolkit's own, it passes over brackets in strings and comments."""

    _known: tuple[Any, tuple[int, ...]] = (None, ())

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        document, fragments = transformation_input.document, transformation_input.fragments
        where = document.text, document.cursor_position
        if where != self._known[0]:
            self._known = where, lexer.partner(*where)
        for place in () if get_app().is_done else self._known[1]:
            row, column = document.translate_index_to_position(place)
            if row == transformation_input.lineno:
                fragments, column = explode_text_fragments(fragments), transformation_input.source_to_display(column)
                fragments[column] = (f"{fragments[column][0]} class:partner", fragments[column][1])
        return Transformation(fragments)


class HyCompleter(Completer):
    def __init__(self, session: Session) -> None:
        self.names = session.names

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        token = lexer.last_token(text)
        if token.is_unfinished:
            path = Document(token.text.partition('"')[2])
            for found in PathCompleter(expanduser=True).get_completions(path, complete_event):
                yield Completion(found.text + "/" * found.display_text.endswith("/"), display=found.display)
        elif token.kind in ("atom", "open", "space"):
            word = token.text if token.kind == "atom" else ""
            stem = word.rpartition(".")[2]
            for name in self._candidates(word, text):
                if name.startswith(stem.replace("_", "-") if stem[:1] != "_" else stem) and (
                    name[0] != "_" or stem[:1] == "_"
                ):
                    yield Completion(name, -len(stem))

    def _candidates(self, word: str, text: str) -> list[str]:
        if word.startswith(":"):
            parameters = help.parameters_of(help.resolve(enclosing_call(text), self.names)) or []
            return [
                f":{typed(one.name)}" for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
            ]
        if "." in word:  # a bare .method is most often an array's
            owner = help.resolve(word.rpartition(".")[0], self.names) if word[0] != "." else np.ndarray
            return [] if owner is None else [typed(name) for name in dir(owner)]
        return help.known_names(self.names)


def enclosing_call(text: str) -> str:
    return next((one.head for one in reversed(lexer.open_brackets(text)) if one.head), "")


def _history() -> History:
    try:
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "cbrshell", "history")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except (OSError, RuntimeError):  # a read-only or missing home
        return InMemoryHistory()
    return FileHistory(path) if os.access(path, os.W_OK) else InMemoryHistory()


def _keys(session: Session) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def new_line(event: Any) -> None:
        buffer = event.current_buffer
        buffer.insert_text("\n" + " " * lexer.indentation(buffer.document.text_before_cursor, _JOBS))

    @keys.add("enter", filter=~is_searching)
    def enter(event: Any) -> None:
        buffer = event.current_buffer
        if has_completions() and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif session.is_complete(buffer.text):
            buffer.validate_and_handle()
        else:
            new_line(event)

    @keys.add("c-c", filter=~is_searching & Condition(lambda: bool(get_app().current_buffer.text)))
    def discard(event: Any) -> None:
        """Only on an empty line does Ctrl-C mean more than this."""
        event.app.exit(result="", style="class:aborting")

    return keys


def line_editor(session: Session) -> Callable[[str], str]:
    """A function that shows a prompt and returns one or more complete forms."""

    def toolbar() -> str:
        name = enclosing_call(editor.default_buffer.document.text_before_cursor)
        return help.usage(name, help.resolve(name, session.names), get_app().output.get_size().columns) if name else ""

    editor: PromptSession[str] = PromptSession(
        multiline=True,
        lexer=Highlighter(session),
        completer=HyCompleter(session),
        complete_while_typing=False,
        enable_history_search=True,
        history=_history(),
        key_bindings=_keys(session),
        input_processors=[BracketMatcher()],
        bottom_toolbar=toolbar,
        style=Style.from_dict(_STYLES | {"bottom-toolbar": "noreverse ansibrightblack"}),
        reserve_space_for_menu=4,
        enable_suspend=True,
        output=create_output(always_prefer_tty=True),
    )
    return lambda prompt: editor.prompt([("class:prompt", prompt)], handle_sigint=False)
