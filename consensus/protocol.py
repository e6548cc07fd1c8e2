"""One person's side of the agreement: propose a group, name its head, and show the roster that it signs."""

import typing
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import inf
from random import Random

from msgspec import msgpack

from ..records.limits import MAX_PEERS
from .conduct import Conduct
from .consent import Consent, Lasting
from .cues import fuse_cues
from .evidence import Evidence, Scores
from .grouping import heir, partition
from .messages import (
    NO_AGENT,
    NO_RANK,
    Code,
    Cue,
    Gist,
    Handle,
    Kind,
    Message,
    Report,
    Roster,
    SharedPose,
    acknowledgement,
    pack_codes,
)
from .relay import Relay
from .rules import Rules
from .timing import Pace

MAX_STATE_BYTES = 1_230
"""What a datagram leaves for a message, after its envelope."""


class Notary(typing.Protocol):
    """Signs and checks rosters. To the protocol a signature is opaque bytes."""

    def sign_roster(self, body: bytes) -> bytes: ...

    def check_roster(self, head: Handle, signed: bytes) -> bool: ...


@dataclass(frozen=True, slots=True)
class Held:
    """A roster, and when it was signed by this agent's clock."""

    roster: Roster
    signed: bytes
    issued: float

    @property
    def since(self) -> float:
        return self.issued - self.roster.age / 1000


class Protocol:
    """Messages and opinions go in. `advance`, called by `deadline`, gives the next message if one is due."""

    def __init__(
        self,
        me: Handle,
        rules: Rules,
        notary: Notary,
        trust: Mapping[Handle, float],
        random: Random,
        now: float,
    ) -> None:
        self.me, self.rules, self._notary, self._random = me, rules, notary, random
        self.evidence = Evidence(rules, MAX_PEERS)
        self.pace = Pace(rules, now)
        self.relay = Relay(self.evidence, random)
        self.head = me
        self.proposal: Collection[Handle] = (me,)
        self.shown: Held | None = None
        """The agreed view. None is alone."""
        self.pose: SharedPose | None = None
        self.cues: tuple[Cue, ...] = ()
        self.claim: str | None = None
        self.sequence = random.getrandbits(15)
        self.stirred = True
        """Something came in that deserves a prompt `advance`."""
        self.evidence.rows[me] = {}
        self._gist = Gist.of({})
        self._conduct = Conduct(self.evidence, trust, now)
        self._consent = Consent(rules)
        self._crowd = {me}
        self._scores: Scores = []
        self._held: Held | None = None
        self._held_until = inf
        self._origin: Held | None = None
        """The last roster, for as long as the proposal carries its situation on."""
        self._sent: dict[int, float] = {}
        self._told: object = None
        self._asked = False
        self._asking_since = inf
        self._faults = Lasting[tuple[Handle, Handle]]()
        self._refused: dict[Handle, float] = {}
        self._shunned: dict[Handle, float] = {}
        self._timer = now

    @property
    def deadline(self) -> float:
        return min(self.pace.due, self._timer)

    def opine(self, opinions: dict[Handle, Code]) -> None:
        """This agent's own opinions on its own pairs."""
        self.evidence.rows[self.me] = opinions
        gist, self._gist = self._gist, Gist.of(opinions)
        self.stirred |= gist != self._gist or self.shown is not None

    def receive(self, author: Handle, message: Message, now: float) -> None:
        if self.evidence.hear(author, message, now) and not self.stirred:
            crowd = self._crowd
            self.stirred = (
                author in crowd or message.head == self.me or not crowd.isdisjoint(message.gist.leans)
            )
        if message.head == self.me:
            if message.kind is Kind.REQUEST and self._held and author in self._held.roster.members:
                self._asked = self.stirred = True
        elif (roster := message.roster) and roster.head == self.head:
            self._offer(author, message, roster, now)
        if message.kind is Kind.REQUEST:
            self.relay.hear_request(author, message, now)

    def receive_report(self, author: Handle, report: Report, now: float) -> None:
        self.evidence.hear_report(author, report, now)
        self.stirred |= not (report.parts and self._crowd.isdisjoint(report.people))

    def forget(self, author: Handle) -> None:
        """An author restarted, left the range, or was revoked: what it said no longer counts."""
        self.evidence.forget(author)
        self.stirred |= author in self._crowd
        if self._held and self._held.roster.head == author:
            self._asking_since = min(self._asking_since, self._held.issued)

    def advance(self, now: float) -> Message | None:
        if not self.stirred and now < self.deadline:
            return None
        self.stirred = False
        self._timer = self.evidence.expire(now, self._vouched(now))
        self._regroup(now)
        self._elect(now)
        members = self._lead(now) if self.head == self.me else self._follow(now)
        relayed = self.evidence.lease.lossy and self._held and self._held.roster.members
        told = self._gist, self.head, self._consent.objections, self._asking_since < inf, members or relayed
        if told != self._told:
            self._told = told
            self.pace.changed(now, self.evidence.lease.lossy)
        elif self._asked:
            self.pace.want(now)
        message = self._speak(members, now) if now >= self.pace.due else None
        self._show(now)
        return message

    def goodbye(self) -> Message:
        self.sequence += 1
        return Message(Kind.GOODBYE, self.sequence, self.me, pose=self.pose)

    # Proposing

    def _vouched(self, now: float) -> Collection[Handle]:
        """A fresh roster shows that its head and members are alive, even those whom this agent cannot hear."""
        held = self._held
        if (
            held
            and held.roster.head == self.head != self.me
            and now < held.issued + self.evidence.lease.length
        ):
            return {
                who for who, ack in zip(held.roster.members, held.roster.acknowledged, strict=True) if ack
            }
        return ()

    def _regroup(self, now: float) -> None:
        me, evidence = self.me, self.evidence
        gists = {who: peer.message.gist for who, peer in evidence.peers.items()}
        gists[me] = self._gist
        self._conduct.review({who: gist.affirms for who, gist in gists.items()}, now)
        claims = {who for who, gist in gists.items() if me in gist.affirms}.union(self.proposal)
        self._consent.review(
            evidence.rows[me], claims.union(self._held.roster.members if self._held else ()), now
        )
        evidence.objections[me] = self._consent.objections

        old = self._origin.roster.members if self._origin else ()
        self._crowd, self._scores = evidence.around(
            (me, *old), {who: gist.leans for who, gist in gists.items()}, now
        )
        # Hysteresis rests on signed rosters, which all agents share, and not on each one's own last guess.
        before: dict[Handle, int] = {}
        for who in self._crowd:
            if (peer := evidence.peers.get(who)) and (roster := peer.message.roster) and roster.head == who:
                before.update(dict.fromkeys(roster.members, roster.situation))
        if self._held:
            before.update(dict.fromkeys(self._held.roster.members, self._held.roster.situation))
        groups = partition(self._scores, before, self.rules, suspects=self._conduct.suspects)
        self.proposal = next((group for group in groups if me in group), (me,))
        if old and heir(old, groups) is not self.proposal:
            self._origin = None

    @property
    def _rank(self) -> int:
        return self._origin.roster.members.index(self.me) if self._origin else NO_RANK

    def _elect(self, now: float) -> None:
        """The head is whoever is one already, then has most followers, then came first, then ranks first."""
        me, peers = self.me, self.evidence.peers
        for table in (self._refused, self._shunned):
            for who in [who for who, until in table.items() if until <= now]:
                del table[who]
        stands = {
            who: peers[who].message for who in self.proposal if who in peers and who not in self._shunned
        }
        if self._refused:
            free = {w: m for w, m in stands.items() if m.kind is Kind.REQUEST or m.head not in self._refused}
            stands = free or stands  # with nobody else to turn to, go on asking
        heads = {who: message.head for who, message in stands.items()} | {me: self.head}
        ranks = {who: message.rank for who, message in stands.items()} | {me: self._rank}
        followers = Counter(head for who, head in heads.items() if head != who)
        head = min(heads, key=lambda who: (heads[who] != who, -followers[who], ranks[who], who))
        if head != self.head:
            self.head = head
            self._asking_since = inf if head == me else now
            self._held_until = min(self._held_until, now + self.evidence.lease.scaled(self.rules.handover))

    # As a member

    def _offer(self, author: Handle, message: Message, roster: Roster, now: float) -> None:
        """Take the head's roster, from the head or from whoever relays it."""
        held = self._held
        following = held is not None and held.roster.head == self.head and self._asking_since == inf
        if held and following and roster.sequence <= held.roster.sequence:
            return
        if self.me in roster.members:
            sent = self._sent.get(roster.acknowledged[roster.members.index(self.me)], -inf)
            if sent < now - self.evidence.lease.length or (not following and sent < self._asking_since):
                return
        elif not following:
            return
        if author != self.head and not self._notary.check_roster(self.head, message.signed_roster):
            return
        if self.me not in roster.members:
            self._held, self._asking_since, self.stirred = None, now, True
            return
        self._held = self._origin = Held(roster, message.signed_roster, now - message.roster_held / 1000)
        self._held_until = self._asking_since = inf
        self._refused.pop(self.head, None)
        if held and following and roster.members == held.roster.members:
            self.shown = self.shown and self._held
        else:
            self.stirred = True

    def _follow(self, now: float) -> tuple[Handle, ...]:
        lease, held = self.evidence.lease, self._held
        if held and self._asking_since == inf:
            word = self.evidence.peers[self.head].message
            if word.head == self.head and not word.roster and word.sequence > held.roster.sequence:
                self._held, self._asking_since = None, now
            elif now >= held.issued + lease.length:
                self._asking_since, self._held_until = now, now + self.rules.handover
            else:
                self._wake(held.issued + lease.length, now)
                self._audit(held.roster, now)
        if now >= self._asking_since + 1.5 * lease.length and self.head not in self._refused:
            self._refused[self.head] = now + self.rules.avoid
        if now >= self._held_until:
            self._held, self._held_until = None, inf
        self._wake(self._held_until, now)
        return ()

    def _audit(self, roster: Roster, now: float) -> None:
        """Shun a head whose roster lastingly leaves out one who belongs and asks, or lists one who does not."""
        peers, head = self.evidence.peers, self.head
        asking = [who for who in self.proposal if who in peers and peers[who].message.head == head]
        left_out = [who for who in asking if who not in roster.members]
        elsewhere = [who for who in roster.members if who in peers and peers[who].message.head != head]
        unwanted = [who for who in self._consent.objections if who in roster.members]
        lease = self.evidence.lease.length
        self._faults.hold(((head, who) for who in (*left_out, *elsewhere, *unwanted)), now)
        for (_, who), since in self._faults.since.items():
            # Only word that came after the wait counts: silence may be loss, which is no fault of the head's.
            if (peers[who].heard if who in peers else now) > since + lease:
                self._shunned[head] = now + self.rules.avoid
                self._wake(now + 1e-3, now)

    # As a head

    def _lead(self, now: float) -> tuple[Handle, ...]:
        """Who goes on the roster. Nobody while the old view stands in for it."""
        me, peers, held = self.me, self.evidence.peers, self._held
        listed = {who for who in self.proposal if who not in peers or peers[who].message.head == me}
        if (
            held
            and now < self._held_until < inf
            and any(w in held.roster.members for w in {*self.proposal} - listed)
        ):
            self._wake(self._held_until, now)
            return ()
        self._held_until = inf
        for who in self.proposal:
            # A person without an agent cannot choose, so of two heads that would list them the first wins.
            if who < me and who in peers and (theirs := peers[who].message.roster) and theirs.head == who:
                listed -= {person for person in theirs.members if person not in peers and person != me}
        if len(listed) < 2:
            self._held = None
            return ()
        earlier = [who for who in (self._origin.roster.members if self._origin else ()) if who in listed]
        return (*earlier, *sorted(listed.difference(earlier)))

    def _inherit(self, members: tuple[Handle, ...], now: float) -> tuple[int, float]:
        """A situation keeps its id and start. After a merge it has those of the larger part."""
        known = [self._origin] if self._origin else []
        for who in members:
            peer = self.evidence.peers.get(who)
            if peer and peer.message.rank != NO_RANK and (roster := peer.message.roster):
                if all(roster.situation != held.roster.situation for held in known):
                    known.append(Held(roster, b"", peer.heard - peer.message.roster_held / 1000))
        if not known:
            return self._random.getrandbits(48), now
        best = min(known, key=lambda held: (-len({*held.roster.members}.intersection(members)), held.since))
        return best.roster.situation, best.since

    def _sign(self, members: tuple[Handle, ...], now: float) -> Held:
        evidence, peers = self.evidence, self.evidence.peers
        situation, since = self._inherit(members, now)
        last = {who: peers[who].message.sequence for who in members if who in peers} | {
            self.me: self.sequence
        }
        inside = set(members)
        scores = [max(0.0, score) for a, b, score in self._scores if a in inside and b in inside]
        poses = evidence.poses() | ({self.me: self.pose} if self.pose else {})
        places = [(poses[who].x, poses[who].y) for who in members if who in poses]
        roster = Roster(
            head=self.me,
            sequence=self.sequence,
            situation=situation,
            age=round(1000 * max(0.0, now - since)),
            members=members,
            acknowledged=tuple(acknowledgement(last[who]) if who in last else NO_AGENT for who in members),
            confidence=round(100 * sum(scores) / len(scores)) if scores else 50,
            centre=(sum(x for x, _ in places) // len(places), sum(y for _, y in places) // len(places))
            if places
            else None,
            cues=fuse_cues(evidence, inside, self.cues, now),
        )
        return Held(roster, self._notary.sign_roster(msgpack.encode(roster)), now)

    # Speaking and showing

    def _speak(self, members: tuple[Handle, ...], now: float) -> Message:
        self.sequence += 1
        oldest = now - self.rules.max_lease
        while self._sent and self._sent[first := next(iter(self._sent))] < oldest:
            del self._sent[first]
        self._sent[acknowledgement(self.sequence)] = now
        self.pace.sent(now)
        if members:
            self._held = self._origin = self._sign(members, now)
        if self.head == self.me:
            kind = Kind.RESPONSE if self._asked else Kind.HEAD
        else:
            kind = Kind.REQUEST if self._asking_since < inf else Kind.MEMBER
        if kind is Kind.REQUEST and self.head not in self._refused:
            self.pace.want(now + self.rules.request_gap)
        self._asked = False
        return self._compose(kind, now)

    def _compose(self, kind: Kind, now: float) -> Message:
        held, opinions = self._held, self.evidence.rows[self.me]
        members = held.roster.members if held else ()
        others = [who for who in opinions if who not in members]
        extras = msgpack.encode((self._consent.objections, self.cues, self.claim))
        room = (
            MAX_STATE_BYTES - 80 - len(extras) - (len(held.signed) if held else 0) - 2 * len(members)
        ) // 11
        if len(others) > room:
            # What does not fit is the plainest denials, of people who do not claim this agent.
            others.sort(
                key=lambda who: (who not in self._crowd, (opinions[who] & 255) - (opinions[who] >> 8))
            )
            others = others[: max(0, room)]
        return Message(
            kind=kind,
            sequence=self.sequence,
            head=self.head,
            rank=self._rank,
            pose=self.pose,
            signed_roster=held.signed if held else b"",
            roster_held=round(1000 * max(0.0, now - held.issued)) if held else 0,
            others=tuple(others),
            codes=pack_codes(opinions.get(who, 0) for who in (*members, *others)),
            objections=self._consent.objections,
            cues=self.cues,
            claim=self.claim,
        )

    def _show(self, now: float) -> None:
        self._consent.shows(self.evidence.rows[self.me], self._held.roster.members if self._held else (), now)
        self.shown = self._held if now < self._consent.leaves_at else None
        self._wake(self._consent.leaves_at, now)

    def _wake(self, when: float, now: float) -> None:
        if now < when < self._timer:
            self._timer = when
