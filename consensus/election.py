"""Whom an agent names as head, and whom it has reason to avoid."""

from collections import Counter
from collections.abc import Collection

from .consent import Lasting
from .evidence import Evidence
from .messages import Handle, Kind, Roster


class Election:
    def __init__(self, me: Handle, evidence: Evidence) -> None:
        self._me, self._evidence = me, evidence
        self._faults = Lasting[tuple[Handle, Handle]]()
        self._shunned: dict[Handle, float] = {}
        self.refused: dict[Handle, float] = {}
        """Heads that did not take this agent in, and until when that is remembered."""

    def choose(self, proposal: Collection[Handle], head: Handle, rank: int, now: float) -> Handle:
        """Whoever is a head already, then has most followers, then came first, then has the lowest handle."""
        me, peers = self._me, self._evidence.peers
        if self.refused or self._shunned:
            self.refused = {who: until for who, until in self.refused.items() if until > now}
            self._shunned = {who: until for who, until in self._shunned.items() if until > now}
        words = {who: peers[who].message for who in proposal if who in peers and who not in self._shunned}
        if self.refused:
            free = {
                who: w for who, w in words.items() if w.kind is Kind.REQUEST or w.head not in self.refused
            }
            words = free or words  # with nobody else to turn to, go on asking
        if head == me and not words:
            return me
        stands = {who: (word.head, word.rank) for who, word in words.items()} | {me: (head, rank)}
        if head in stands and all(named == head for named, _ in stands.values()):
            return head
        followers = Counter(named for who, (named, _) in stands.items() if named != who)
        return min(stands, key=lambda who: (stands[who][0] != who, -followers[who], stands[who][1], who))

    def audit(
        self, roster: Roster, proposal: Collection[Handle], objections: Collection[Handle], now: float
    ) -> bool:
        """Shun a head that lastingly leaves out one who belongs and asks, or lists one who does not."""
        evidence, head, members = self._evidence, roster.head, roster.members
        peers = evidence.peers
        left_out = [
            who for who in proposal if who not in members and who in peers and peers[who].message.head == head
        ]
        elsewhere = [who for who in members if who in peers and peers[who].message.head != head]
        unwanted = [who for who in objections if who in members]
        self._faults.hold(((head, who) for who in (*left_out, *elsewhere, *unwanted)), now)
        for (_, who), since in self._faults.since.items():
            # Only word that came after the wait counts: silence may be loss, which is no fault of the head's.
            if (peers[who].heard if who in peers else now) > since + evidence.lease.length:
                self._shunned[head] = now + evidence.rules.avoid
                return True
        return False
