"""The whole site's situations, as one who only listens can tell them."""

from msgspec import Struct

from .cues import fuse_cues
from .evidence import Evidence
from .grouping import partition
from .messages import Cue, Handle, Message, Roster
from .rules import Rules


class Found(Struct, frozen=True):
    """A group of two or more. Without a roster nobody in it has an agent, so it is not agreed."""

    members: tuple[Handle, ...]
    roster: Roster | None
    since: float
    confidence: float
    cues: tuple[Cue, ...]


class Census:
    def __init__(self, rules: Rules, capacity: int) -> None:
        self.evidence = Evidence(rules, capacity)
        self._rosters: dict[Handle, tuple[Roster, float]] = {}
        self._unagreed: dict[Handle, int] = {}

    def receive(self, author: Handle, message: Message, now: float) -> None:
        self.evidence.hear(author, message, now)
        peer = self.evidence.peers.get(author)
        # Only a head's own word is taken for its roster, so relayed copies need no check.
        if peer and peer.message is message and message.roster and message.roster.head == author:
            self._rosters[author] = message.roster, now - message.roster_held / 1000

    def situations(self, now: float) -> list[Found]:
        """Where rosters overlap, a person's own view wins."""
        evidence = self.evidence
        evidence.expire(now)
        showing: dict[Handle, set[Handle]] = {}
        for who, peer in evidence.peers.items():
            if roster := peer.message.roster:
                showing.setdefault(roster.head, set()).add(who)
        self._rosters = {head: entry for head, entry in self._rosters.items() if head in showing}
        found: list[Found] = []
        taken = {*evidence.peers, *evidence.barred}
        for head, (roster, issued) in sorted(
            self._rosters.items(), key=lambda item: -len(item[1][0].members)
        ):
            listed = zip(roster.members, roster.acknowledged, strict=True)
            members = tuple(
                who
                for who, ack in listed
                if who in showing[head] or not (who in taken or (ack and who in evidence.gone))
            )
            if len(members) > 1:
                taken.update(members)
                since = issued - roster.age / 1000
                cues = tuple(cue.aged(now - issued) for cue in roster.cues)
                found.append(Found(members, roster, since, roster.confidence / 100, cues))
        return found + self._without_agents(taken, now)

    def _without_agents(self, taken: set[Handle], now: float) -> list[Found]:
        evidence = self.evidence
        score = evidence.scorer(now)
        rows = (item for survey in evidence.surveys.values() for item in survey.items())
        pairs = {(a, b) for a, row in rows if a not in taken for b in row if a < b and b not in taken}
        scores = {pair: value for pair in sorted(pairs) if (value := score(*pair)) is not None}
        groups = partition(
            ((a, b, value) for (a, b), value in scores.items()), self._unagreed, evidence.rules, unlisted=0.0
        )
        found: list[Found] = []
        for group in map(sorted, groups):
            inner = [scores.get((a, b), 0.0) for a in group for b in group if a < b]
            found.append(
                Found(tuple(group), None, now, sum(inner) / len(inner), fuse_cues(evidence, group, (), now))
            )
        self._unagreed = {who: number for number, group in enumerate(groups) for who in group}
        return found
