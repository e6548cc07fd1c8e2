"""Each author's latest opinions, kept for one lease, and the scores that they give to pairs."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import inf

from ..records.limits import MAX_MEMBERS
from .grouping import VETO
from .messages import DENIES, LEANS, Code, Gist, Handle, Kind, Message, Report, SharedPose, decode, encode
from .opinion import discounted, floored
from .pairs import APART
from .rules import Rules
from .timing import Lease

Rows = dict[Handle, dict[Handle, Code]]
Scores = list[tuple[Handle, Handle, float]]

APART_CODE = encode(APART.belief, APART.disbelief)
OVERDUE = 1.2
"""Heartbeats of silence after which a message has surely been lost."""
MAX_PROVIDERS = 64
_NOTHING: dict[Handle, Code] = {}


@dataclass(slots=True)
class Peer:
    message: Message
    heard: float
    changed: float
    """When its stance last changed."""


class Evidence:
    def __init__(self, rules: Rules, capacity: int) -> None:
        self.rules = rules
        self.capacity = capacity
        self.lease = Lease(rules)
        self.peers: dict[Handle, Peer] = {}
        self.rows: Rows = {}
        """Each agent's opinions on its own pairs."""
        self.objections: dict[Handle, Collection[Handle]] = {}
        self.reports: dict[Handle, dict[int, tuple[Report, float]]] = {}
        self.surveys: dict[Handle, Rows] = {}
        """Each provider's opinions, its parts put together."""
        self.gone: dict[Handle, tuple[float, int]] = {}
        """Agents that fell silent or said goodbye: when last heard, and with what sequence number."""
        self.barred: Collection[Handle] = ()
        """Revoked people, whom no opinion puts in a group."""
        self.crowd: set[Handle] = set()
        """Those who could share a group with this agent."""
        self.trust: dict[Handle, float] = {}

    def hear(self, author: Handle, message: Message, now: float) -> bool:
        """Keep a message, unless a later one is here. True if the author's stance changed."""
        peer = self.peers.get(author)
        if peer:
            heard, sequence = peer.heard, peer.message.sequence
        elif len(self.peers) < self.capacity:
            heard, sequence = self.gone.pop(author, (now, None))
        else:
            return False
        if sequence is not None and message.sequence != sequence + 1:
            if message.sequence <= sequence:
                return False
            self.lease.lost(now - heard, now, None if author in self.crowd else author)
        if message.kind is Kind.GOODBYE:
            self.forget(author)
            self.gone[author] = now, message.sequence
            return True
        self.rows[author] = message.opinions
        if message.objections or author in self.objections:
            self.objections[author] = message.objections
        if peer is None or peer.message.stance != message.stance:
            self.peers[author] = Peer(message, now, now)
            return True
        peer.message, peer.heard = message, now
        return False

    def hear_report(self, author: Handle, report: Report, now: float) -> None:
        if author not in self.reports and len(self.reports) >= MAX_PROVIDERS:
            return
        parts = self.reports.setdefault(author, {})
        if report.part in parts:
            old, heard = parts[report.part]
            if report.sequence <= old.sequence:
                return
            if report.sequence > old.sequence + 1:
                self.lease.lost(now - heard, now)
        parts[report.part] = report, now
        self._survey(author, {index: part for index, part in parts.items() if index < report.parts})

    def forget(self, author: Handle) -> None:
        for table in (self.peers, self.rows, self.objections, self.reports, self.surveys, self.gone):
            table.pop(author, None)

    def retire(self, author: Handle) -> None:
        """An agent has fallen silent."""
        peer = self.peers[author]
        self.forget(author)
        self.gone[author] = peer.heard, peer.message.sequence

    def expire(self, now: float, vouched: Collection[Handle] = ()) -> float:
        """Drop what has outlived its lease, and say when the next thing will. The vouched-for are alive."""
        self.lease.update(now)
        oldest, first = now - self.lease.length, inf
        for author, peer in list(self.peers.items()):
            if author in vouched:
                continue
            if peer.heard <= oldest:
                self.retire(author)
            elif peer.heard < first:
                first = peer.heard
        for author, parts in list(self.reports.items()):
            if any(heard <= oldest for _, heard in parts.values()):
                self._survey(author, {index: part for index, part in parts.items() if part[1] > oldest})
        if self.gone:
            kept = [item for item in self.gone.items() if item[1][0] > oldest - self.rules.mourning]
            self.gone = dict(kept[-self.capacity :])
        return first + self.lease.length + 1e-6

    def _survey(self, author: Handle, parts: dict[int, tuple[Report, float]]) -> None:
        if not parts:
            self.forget(author)
            return
        self.reports[author] = parts
        rows: Rows = {}
        for report, _ in sorted(parts.values(), key=lambda part: part[0].sequence):
            for person, row in report.opinions.items():
                rows[person] = rows[person] | row if person in rows else row
        self.surveys[author] = rows

    def poses(self) -> dict[Handle, SharedPose]:
        """Where everyone is, by their own word or else by a provider's."""
        reports = (report for parts in self.reports.values() for report, _ in parts.values())
        seen = {
            who: pose for each in reports for who, pose in zip(each.people, each.poses, strict=True) if pose
        }
        return seen | {who: peer.message.pose for who, peer in self.peers.items() if peer.message.pose}

    def opinions_on(self, a: Handle, b: Handle) -> dict[Handle, Code]:
        """Whose opinions count for a pair."""
        own = {a: self.rows.get(a, _NOTHING).get(b), b: self.rows.get(b, _NOTHING).get(a)}
        seen = {
            who: rows[a].get(b, APART_CODE) for who, rows in self.surveys.items() if a in rows and b in rows
        }
        return {author: code for author, code in (own | seen).items() if code}

    def scorer(self, now: float) -> Callable[[Handle, Handle], float | None]:
        """The probability that a pair is together, or None if nobody has an opinion on it.

        This is averaging fusion, done on the evidence behind each opinion so that it can be looked up.
        """
        rules, rows, trust, surveys = self.rules, self.rows, self.trust, self.surveys
        floor, slack = rules.min_uncertainty, rules.consent_slack
        late = now - OVERDUE * rules.heartbeat
        overdue = {who: peer.heard for who, peer in self.peers.items() if peer.heard < late}
        objections = {(a, b) for a, others in self.objections.items() for b in others}

        def score(a: Handle, b: Handle) -> float | None:
            if objections and ((a, b) in objections or (b, a) in objections):
                return VETO
            pro = contra = weights = 0.0
            consent = 1.0
            for author, other in (a, b), (b, a):
                if code := rows.get(author, _NOTHING).get(other):
                    if (
                        author in overdue
                        and overdue.get(other, now) > overdue[author]
                        and _is_clear(rows.get(other, _NOTHING).get(author, 0))
                    ):
                        continue  # its news was lost, and the other's word is later and clear
                    r, s, weight, plausibility = _weigh(code, trust.get(author, 1.0), floor)
                    pro, contra, weights = pro + r, contra + s, weights + weight
                    # Others may vouch for a pair, but not past what its own two people find plausible.
                    if plausibility + slack < consent:
                        consent = plausibility + slack
            for author, seen in surveys.items():
                if a in seen and b in seen:
                    r, s, weight, _ = _weigh(seen[a].get(b, APART_CODE), trust.get(author, 1.0), floor)
                    say = rules.provider_weight
                    pro, contra, weights = pro + say * r, contra + say * s, weights + say * weight
            if not weights:
                return consent if consent < 0.5 else None
            fused = (pro + weights / 2) / (pro + contra + weights)
            return fused if fused < consent else consent

        return score

    def around(
        self, seeds: Iterable[Handle], gists: Mapping[Handle, Gist], now: float
    ) -> tuple[set[Handle], Scores]:
        """Everyone who could share a group with one of the seeds, and the scores of their pairs.

        `gists` says whom each agent would put itself with, so that most pairs need no look.
        """
        score, keeps = self.scorer(now), 0.5 - self.rules.hysteresis
        absent = {who for who in self.gone if not any(who in rows for rows in self.surveys.values())}
        absent.update(self.barred)
        order = [seed for seed in dict.fromkeys(seeds) if seed not in absent]
        crowd = set(order)
        for person in order:
            if len(order) >= 2 * MAX_MEMBERS:
                break
            near = set(gists[person].leans if person in gists else ())
            for rows in self.surveys.values():
                row = rows.get(person, _NOTHING)
                near.update(who for who, code in row.items() if (code >> 8) - (code & 255) > LEANS)
            for other in sorted(near - crowd - absent):
                if (score(person, other) or 0.0) > keeps:
                    crowd.add(other)
                    order.append(other)
            if person == order[-1]:  # last, those who claim someone here without being claimed back
                for other, gist in gists.items():
                    claimed = () if other in crowd or crowd.isdisjoint(gist.leans) else gist.leans & crowd
                    if claimed and any((score(other, each) or 0.0) > keeps for each in claimed):
                        crowd.add(other)
                        order.append(other)
        return crowd, [(a, b, value) for a, b in combinations(order, 2) if (value := score(a, b)) is not None]


def _is_clear(code: Code) -> bool:
    return abs((code >> 8) - (code & 255)) > -DENIES


@lru_cache(maxsize=2048)
def _weigh(code: Code, trust: float, floor: float) -> tuple[float, float, float, float]:
    """Weighted evidence for and against, the weight, and the plausibility, which no distrust takes away."""
    opinion = decode(code)
    pro, contra = discounted(floored(opinion, floor), trust).evidence
    return trust * pro, trust * contra, trust, opinion.plausibility
