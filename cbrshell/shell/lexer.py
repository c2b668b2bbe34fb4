"""Splitting Hy text, complete or not, into tokens, for highlighting, indenting and finding brackets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<space>\s+)
      | (?P<comment>;[^\n]*|\A\#![^\n]*)
      | (?P<string>\#\[(?P<fence>[^\[\]]*)\[.*?(?:\](?P=fence)\]|(?P<unfenced>\Z))
                 | [bfrt]{0,2}"(?:\\.|[^"\\])*(?:"|(?P<unquoted>\\?\Z)))
      | (?P<open>\#?[({]|\[)
      | (?P<close>[)\]}])
      | (?P<prefix>~@|['`~])
      | (?P<atom>[^\s()\[\]{};"'`~]+)""",
    re.VERBOSE | re.DOTALL,
)
# Forms whose arguments are a body, indented by two rather than lined up.
_BODIES = re.compile(r"def.*|fn|let|do|when|while|for|with|try|except\*?|else|finally|match|every|cond|[dgls]for")


class Token(NamedTuple):
    kind: str  # the group of _TOKEN that it matched
    text: str
    start: int
    is_unfinished: bool = False


class Open(NamedTuple):
    """A bracket that has not been closed, and the first token of each form after it."""

    bracket: Token
    items: list[Token]

    @property
    def head(self) -> str:
        return self.items[0].text if self.bracket.text == "(" and self.items and self.items[0].kind == "atom" else ""


def tokens(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        is_unfinished = match["unfenced"] is not None or match["unquoted"] is not None
        yield Token(match.lastgroup or "", match[0], match.start(), is_unfinished)


def open_brackets(text: str) -> list[Open]:
    """The brackets still open at the end of `text`, outermost first."""
    stack: list[Open] = []
    for token in tokens(text):
        if stack and token.kind in ("open", "atom", "string"):
            stack[-1].items.append(token)
        if token.kind == "open":
            stack.append(Open(token, []))
        elif token.kind == "close" and stack:
            stack.pop()
    return stack


def last_token(text: str) -> Token:
    return [Token("space", "", 0), *tokens(text)][-1]


def partner(text: str, cursor: int) -> tuple[int, ...]:
    """The places of the bracket just before or at the cursor and of its partner; nothing if there is none."""
    opened = []
    for token in tokens(text):
        end = token.start + len(token.text) - 1
        if token.kind == "open":
            opened.append(end)
        elif token.kind == "close" and opened:
            start = opened.pop()
            if cursor in (start, end, end + 1):
                return start, end
    return ()


def column_of(text: str, place: int) -> int:
    return place - text.rfind("\n", 0, place) - 1


def indentation(text: str, jobs: tuple[str, ...] = ()) -> int:
    """The column at which a new line after `text` should start."""
    stack = open_brackets(text)
    if not stack or last_token(text).is_unfinished:
        return 0
    bracket, items = inner = stack[-1]
    if not inner.head:
        return column_of(text, bracket.start) + len(bracket.text)
    if (
        len(items) < 2
        or _BODIES.fullmatch(inner.head)
        or inner.head in jobs
        or "\n" in text[bracket.start : items[1].start]
    ):
        return column_of(text, bracket.start) + 2
    return column_of(text, items[1].start)


def left_open(text: str) -> Token | None:
    """The string or bracket that most likely lacks its end.

    A form that starts in the first column while another is open shows that the fault lies before it.
    """
    if (last := last_token(text)).is_unfinished:
        return last
    stack = open_brackets(text)
    for one in stack:
        if any(item.kind == "open" and column_of(text, item.start) == 0 for item in one.items):
            return one.bracket
    return stack[-1].bracket if stack else None
