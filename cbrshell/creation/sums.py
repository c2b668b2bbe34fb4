"""Critics added up: one says what a creation is, and the others pull it toward a taste."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs.user_code import Redefinable
from cbrshell.nets.critic import Critic, CustomCritic, as_critic, miss
from cbrshell.support.arrays import Array


class CriticSum(Critic):
    """It has the outputs of all its members, so all must approve. Its patterns are those of the `lead`."""

    def __init__(self, members: Sequence[Any]) -> None:
        critics = [member for member in members if isinstance(member, Critic)]
        if not critics:
            raise CbrError("a list of critics needs at least one that is not a plain function, to say what is created")
        self.lead = lead = next((critic for critic in critics if critic.knows_noise), critics[0])
        self.inputs, self.span, self.shape = lead.inputs, lead.span, lead.shape
        self.members = [one if isinstance(one, Critic) else self._from_function(one) for one in members]
        for member in self.members:
            if member.inputs != self.inputs:
                raise CbrError(f"{lead!r} takes {self.inputs} inputs, but {member!r} takes {member.inputs}")
        ends = np.cumsum([member.outputs for member in self.members]).tolist()
        self.parts = [slice(end - member.outputs, end) for member, end in zip(self.members, ends, strict=True)]
        self.outputs, self.tolerance = ends[-1], max(member.tolerance for member in self.members)

    def _from_function(self, function: Callable[[Array], Any]) -> Critic:
        """Like a judge, it is given patterns in the shape in which they are created."""
        score, shape = Redefinable("each of the critics", function), self.shape or (self.inputs,)
        span = self.span if self.span[0] < self.span[1] else (self.span[0], self.span[0] + 1)
        critic = CustomCritic(lambda rows: score(rows.reshape(-1, *shape)), self.inputs, span=span)
        critic.score.name = score.name
        return critic

    @property
    def bounds(self) -> Array:
        return self.lead.bounds

    def encode(self, what: str, patterns: Any) -> Array:
        return self.lead.encode(what, patterns)

    def decode(self, rows: Array) -> Array:
        return self.lead.decode(rows)

    def leeway(self, aim: Array) -> float:
        return max(member.leeway(aim[part]) for member, part in zip(self.members, self.parts, strict=True))

    def judge(self, rows: Array) -> Array:
        return np.hstack([member.judge(rows) for member in self.members])

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        """Critics' directions differ in scale, so each counts by how far its critic is from content."""
        (low, high), critiques, total = self.bounds, [], np.zeros_like(rows)
        extent = np.where(high > low, high - low, np.float32(1))
        for member, part in zip(self.members, self.parts, strict=True):
            critique, direction = member.advise(rows, aim[part])
            direction = direction / extent if member.knows_distance else direction * extent
            length = np.linalg.norm(direction, axis=1, keepdims=True)
            total += direction * (abs(miss(aim[part], critique)).max(1, keepdims=True) / np.where(length, length, 1))
            critiques.append(critique)
        return np.hstack(critiques), total / extent

    def __repr__(self) -> str:
        return f"[{' '.join(map(repr, self.members))}]"


def added_up(critics: Any) -> Critic:
    """One critic, or a list of them as one."""
    return CriticSum(critics) if isinstance(critics, list | tuple) else as_critic(critics)
