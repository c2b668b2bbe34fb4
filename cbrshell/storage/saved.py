"""What a class does to be saved: name its kind, and turn itself into plain data and back."""

from typing import Any, ClassVar, Self

KINDS: dict[str, type["Saved"]] = {}


class Saved:
    """Something that `save` and `load` know. Its constructor checks its arguments, and so checks a loaded file."""

    kind: ClassVar[str]
    fields: ClassVar[tuple[str, ...]] = ()  # the attributes to save, each named as the constructor's argument
    provenance: tuple[dict[str, Any], ...] = ()  # a record of each job that made it

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def data(self) -> dict[str, Any]:
        """Numbers, strings, lists, arrays and other saved things."""
        return {name: getattr(self, name) for name in self.fields}

    def identity(self) -> dict[str, Any]:
        """What checkpoints and results files know it by. They keep its digest, so this must outlast any format."""
        return self.data()

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(**data)
