"""Critics added up: one says what a creation is, and the others pull it toward a taste."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs.user_code import Redefinable
from cbrshell.nets.critic import Critic, CustomCritic, as_critic, miss
from cbrshell.support.arrays import Array


class CriticSum(Critic):
    """It has the outputs of all its members, so all must approve. Its patterns are shaped as the `lead`'s."""

    def __init__(self, members: Sequence[Any], lead: Critic) -> None:
        self.lead, self.inputs, self.span, self.shape = lead, lead.inputs, lead.span, lead.shape
        self.members = [one if isinstance(one, Critic) else self._from_function(one) for one in members]
        for member in self.members:
            if member.inputs != self.inputs:
                raise CbrError(f"{lead!r} takes {self.inputs} inputs, but {member!r} takes {member.inputs}")
        ends = np.cumsum([member.outputs for member in self.members]).tolist()
        self.parts = [slice(end - member.outputs, end) for member, end in zip(self.members, ends, strict=True)]
        self.outputs, self.tolerance = ends[-1], min(member.tolerance for member in self.members)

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

    def leeway(self, aim: Array) -> Array:
        """Each member keeps its own."""
        own = [max(one.leeway(aim[part]), one.tolerance) for one, part in zip(self.members, self.parts, strict=True)]
        return np.repeat(np.array(own), [member.outputs for member in self.members])

    def judge(self, rows: Array) -> Array:
        return np.hstack([member.judge(member.as_rows("the creations", rows)) for member in self.members])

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


def added_up(critics: Any) -> tuple[Critic, Critic]:
    """From a critic or a list of them: the lead, which says what is created, and the critic that the target is for.

    A lead that knows noise keeps creations like its examples by its own step rule, so it is no part of the sum.
    """
    if not isinstance(critics, list | tuple):
        return as_critic(critics), critics
    proper = [one for one in critics if isinstance(one, Critic)]
    if not proper:
        raise CbrError("a list of critics needs at least one that is not a plain function, to say what is created")
    lead = next((critic for critic in proper if critic.knows_noise), proper[0])
    members = [one for one in critics if one is not lead or not lead.knows_noise]
    return lead, CriticSum(members, lead) if members else lead
