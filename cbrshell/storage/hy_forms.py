"""Hy's models as data, in the shape {"hy": "Keyword", "of": "rate"}. Hy is imported only to read one back."""

import sys
from collections.abc import Callable
from typing import Any

from cbrshell.support.lazy import deferred

models = deferred("hy.models")

# What the content of each model is in Python.
CONTENTS: dict[str, type] = {
    **dict.fromkeys(("Keyword", "Symbol", "String"), str),
    **{"Bytes": bytes, "Integer": int, "Float": float, "Complex": complex},
    **dict.fromkeys(("Expression", "List", "Dict", "Set", "Tuple", "FString", "FComponent"), list),
}
DETAILS = ("brackets", "conversion", "expression", "is_tstring")  # of strings and f-strings


def is_form(value: Any) -> bool:
    return "hy.models" in sys.modules and isinstance(value, models.Object)


def pack(form: Any, encode: Callable[[Any], Any]) -> dict[str, Any] | None:
    """None for what is no finished form, as `hy.read-many` gives. A form's place in its file is not kept."""
    name = next((name for name in CONTENTS if isinstance(form, getattr(models, name))), None)
    if name is None:
        return None
    content = form.name if name == "Keyword" else CONTENTS[name](form)
    details = {detail: getattr(form, detail) for detail in DETAILS if getattr(form, detail, None) not in (None, False)}
    return {"hy": name, "of": encode(content), **details}


def unpack(data: dict[str, Any], decode: Callable[[Any], Any]) -> Any:
    name, content = data["hy"], decode(data["of"])
    if type(content) is not CONTENTS[name]:
        raise TypeError(f"a {name} cannot be made of a {type(content).__name__}")
    return getattr(models, name)(content, **{detail: data[detail] for detail in DETAILS if detail in data})
