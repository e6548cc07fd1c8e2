"""Certified agents that lie. Each runs the real protocol, with one thing changed."""

from collections.abc import Callable, Sequence
from random import Random

from ..consensus.messages import Code, Handle, encode
from ..consensus.protocol import Protocol
from .experiment import Experiment

YES, NO = encode(1, 0), encode(0, 1)

FALSE_OPINIONS: dict[str, Callable[[Handle, Handle, Code], Code]] = {
    "invert": lambda me, other, code: (code & 255) << 8 | code >> 8,
    "claim": lambda me, other, code: YES,
    "deny": lambda me, other, code: NO,
    "select": lambda me, other, code: YES if (me ^ other) & 1 else NO,
}
LIES = (*FALSE_OPINIONS, "roster")


def cast_liars(carriers: Sequence[str], experiment: Experiment) -> dict[str, str]:
    """Who lies, and how."""
    random = Random(f"liars {experiment.seed}")
    names = random.sample(carriers, round(experiment.liars * len(carriers)))
    lies = random.sample(LIES, len(LIES)) if experiment.lie == "mix" else [experiment.lie]
    return {name: lies[index % len(lies)] for index, name in enumerate(names)}


def lying(honest: type[Protocol], lie: str) -> type[Protocol]:
    class FalseOpinions(honest):
        def opine(self, opinions: dict[Handle, Code]) -> None:
            super().opine(
                {other: FALSE_OPINIONS[lie](self.me, other, code) for other, code in opinions.items()}
            )

    class FalseRosters(honest):
        """Claims to have come first, so as to become head. Then drops a member, and lists a stranger."""

        @property
        def _rank(self) -> int:
            return 0

        def _lead(self, now: float) -> tuple[Handle, ...]:
            members = super()._lead(now)
            if not members:
                return members
            dropped = max(who for who in members if who != self.me)
            strangers = sorted(self.evidence.peers.keys() - set(members))
            false = (*(who for who in members if who != dropped), *strangers[:1])
            return false if len(false) > 1 else members

    return FalseRosters if lie == "roster" else FalseOpinions
