"""Bytecode as a graph of steps, without what depends on the layout of the source or, mostly, on Python's version."""

import dis
import sys
from types import CodeType
from typing import Any, NamedTuple

END = -1  # where the steps that leave the graph lead

IDLE = {
    *("NOP", "RESUME", "EXTENDED_ARG", "PRECALL", "PUSH_NULL", "MAKE_CELL", "COPY_FREE_VARS", "NOT_TAKEN"),
    *("END_FOR", "POP_ITER", "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
}
FINAL = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"}
PLACES = {"__doc__", "__module__", "__qualname__", "__firstlineno__"}  # a class body stores these about itself
VARIABLES = ("FAST", "DEREF", "CLOSURE", "GLOBAL", "NAME")


class Step(NamedTuple):
    """One thing done, and where control goes: next, on a jump, and on an error."""

    action: str
    operand: Any
    exits: tuple[Any, ...]


def _actions(instruction: dis.Instruction, code: CodeType) -> list[tuple[str, Any]]:
    """An instruction as the simple ones that it stands for. Newer Pythons fuse some."""
    name, value = instruction.opname, instruction.argval
    words = name.split("_")
    verbs = [word for word in words if word in ("LOAD", "STORE", "DELETE")]
    if name in IDLE:
        return []
    if verbs and words[-1] != "CLEAR" and any(word.endswith(VARIABLES) for word in words):
        return list(zip(verbs, value if isinstance(value, tuple) else [value], strict=True))
    if name == "KW_NAMES":
        return [("CONSTANT", code.co_consts[instruction.arg or 0])]
    if name in ("BINARY_OP", "COMPARE_OP"):
        return [("OPERATOR", instruction.argrepr if name == "BINARY_OP" else value)]
    if instruction.opcode in dis.hasjrel:
        return [(name.replace("_FORWARD", "").replace("_BACKWARD", ""), None)]
    fused = {
        "LOAD_CONST": [("CONSTANT", value)],
        "LOAD_SMALL_INT": [("CONSTANT", value)],
        "RETURN_CONST": [("CONSTANT", value), ("RETURN_VALUE", None)],
        "LOAD_METHOD": [("LOAD_ATTR", value)],
        "CALL_KW": [("CALL", value)],
        "BINARY_SUBSCR": [("OPERATOR", "[]")],
        "BINARY_SLICE": [("BUILD_SLICE", 2), ("OPERATOR", "[]")],
        "STORE_SLICE": [("BUILD_SLICE", 2), ("STORE_SUBSCR", None)],
    }
    if isinstance(value, slice):
        ends = [value.start, value.stop] + [value.step] * (value.step is not None)
        return [*(("CONSTANT", end) for end in ends), ("BUILD_SLICE", len(ends))]
    return fused.get(name, [(name, instruction.argrepr if callable(value) else value)])


def steps_of(code: CodeType, entered_at: int | None = None) -> list[Step]:
    """The steps of `code`, from its first; or only those of the `with` block that is being `entered_at` an offset."""
    bytecode: Any = dis.Bytecode(code)
    instructions = list(bytecode)
    handlers = {at: entry.target for entry in bytecode.exception_entries for at in range(entry.start, entry.end, 2)}
    first = 0 if entered_at is None else next(one.offset for one in instructions if one.offset > entered_at)
    guard = END if entered_at is None else handlers[first]

    def is_inside(offset: int) -> bool:
        while offset not in (guard, END):
            offset = handlers.get(offset, END)
        return offset == guard

    graph: dict[float, Step] = {}  # by offset; the later parts of a fused instruction take fractions
    passes: dict[int, int] = {guard: END}
    for last, one, following in zip([None, *instructions], instructions, [*instructions[1:], None], strict=False):
        after = END if following is None or one.opname in FINAL else following.offset
        jump = one.argval if one.opcode in dis.hasjrel else END
        actions = _actions(one, code)
        if one.opname == "TO_BOOL" and following and following.opname.startswith(("POP_JUMP", "UNARY_NOT")):
            actions = []  # earlier Pythons do this within the next instruction
        if following and following.opname == "STORE_NAME" and following.argval in PLACES:
            actions = [("CONSTANT", None)]
        if not actions or (last and (last.opname, one.opname) == ("END_FOR", "POP_TOP") and sys.version_info[1] == 13):
            passes[one.offset] = after if jump == END else jump
        elif is_inside(one.offset):
            places = [one.offset + part / len(actions) for part in range(len(actions))]
            for place, onward, (action, operand) in zip(places, [*places[1:], after], actions, strict=True):
                graph[place] = _branching_one_way(action, operand, onward, jump, handlers.get(one.offset, END))

    def landing(place: int) -> int:
        for _ in passes:  # bounded, since `while True: pass` goes round for ever
            if place not in passes:
                break
            place = passes[place]
        return place if place in graph else END

    linked = {place: step._replace(exits=tuple(map(landing, step.exits))) for place, step in graph.items()}
    return _in_order(linked, landing(first))


def _branching_one_way(action: str, operand: Any, onward: float, jump: int, handler: int) -> Step:
    """The compiler may test for either of two opposites, and swap the branches."""
    opposite = {"POP_JUMP_IF_TRUE": "POP_JUMP_IF_FALSE", "POP_JUMP_IF_NOT_NONE": "POP_JUMP_IF_NONE"}.get(action)
    return (
        Step(opposite, operand, (jump, onward, handler)) if opposite else Step(action, operand, (onward, jump, handler))
    )


def _in_order(graph: dict[float, Step], first: int) -> list[Step]:
    """The graph numbered depth first, with steps that the compiler has copied merged, by Moore's algorithm."""
    kinds: dict[float, Any] = {place: (step.action, repr(step.operand)) for place, step in graph.items()}
    count = 0
    while count != (count := len(set(kinds.values()))):
        numbers: dict[Any, int] = {}
        kinds = {
            place: numbers.setdefault((kinds[place], *map(kinds.get, step.exits)), len(numbers))
            for place, step in graph.items()
        }
    order: dict[int, int] = {}
    steps: list[Step] = []
    waiting = [first]
    while waiting:
        place = waiting.pop()
        if place != END and kinds[place] not in order:
            order[kinds[place]] = len(steps)
            steps.append(graph[place])
            waiting += reversed(graph[place].exits)
    return [step._replace(exits=tuple(END if to == END else order[kinds[to]] for to in step.exits)) for step in steps]
