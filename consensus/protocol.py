"""One person's side of the agreement: propose a group, name its head, and show the roster that it signs."""

from collections.abc import Collection, Mapping
from math import inf
from random import Random

from msgspec import msgpack

from ..records.limits import MAX_PEERS
from .conduct import Conduct
from .consent import Consent
from .cues import fuse_cues
from .election import Election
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
    milliseconds,
    pack_codes,
)
from .relay import Relay
from .rosters import Held, Notary, centre, confidence, predecessor
from .rules import Rules
from .timing import Pace

SHARED_SILENCE = 0.7
"""The share of a lease for which a head may be silent to two members at once."""
INTRODUCTIONS = 0.25
"""For this long after its start, an agent cannot tell who has no agent from who has not answered yet."""
MAX_STATE_BYTES = 1_200
"""What a datagram leaves for a message's roster, opinions, objections and cues."""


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
        self.evidence.rows[me] = {}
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

        self._conduct = Conduct(self.evidence, trust, now)
        self._consent = Consent(rules)
        self._election = Election(me, self.evidence)
        self._gist = Gist.of({})
        self._scores: Scores = []
        self._members: tuple[Handle, ...] = ()
        """Whom this agent lists, as a head."""
        self._held: Held | None = None
        self._held_until = inf
        self._origin: Held | None = None
        """The last roster, until the proposal has not carried its situation on for a while."""
        self._carried_at = now
        self._started = now
        self._sent: dict[int, float] = {}
        self._told: object = None
        self._asked = False
        self._asking_since = inf
        self._timer = self._decided = now

    @property
    def deadline(self) -> float:
        return min(self.pace.due, self._timer)

    def opine(self, opinions: dict[Handle, Code]) -> None:
        """This agent's own opinions on its own pairs."""
        if opinions != self.evidence.rows[self.me]:
            self.evidence.rows[self.me] = opinions
            gist, self._gist = self._gist, Gist.of(opinions)
            self.stirred |= gist != self._gist or bool(self._consent.denied(opinions, self._listed))

    def receive(self, author: Handle, message: Message, now: float) -> None:
        if self.evidence.hear(author, message, now) and not self.stirred:
            crowd = self.evidence.crowd
            self.stirred = (
                author in crowd or message.head == self.me or not crowd.isdisjoint(message.gist.leans)
            )
        if message.head == self.me:
            if message.kind is Kind.REQUEST and author in self._members:
                self._asked = self.stirred = True
        elif (roster := message.roster) and roster.head == self.head:
            self._offer(author, message, roster, now)
        if message.kind is Kind.REQUEST:
            self.relay.hear_request(author, message, now)

    def receive_report(self, author: Handle, report: Report, now: float) -> None:
        self.evidence.hear_report(author, report, now)
        self.stirred |= not (report.parts and self.evidence.crowd.isdisjoint(report.people))

    def forget(self, author: Handle) -> None:
        """An author restarted, left the range, or was revoked: what it said no longer counts."""
        self.evidence.forget(author)
        self.stirred |= author in self.evidence.crowd
        if self._held and author == self.head:
            self._asking_since = min(self._asking_since, self._held.issued)
            self._held_until = min(
                self._held_until, self._decided + self.rules.heartbeat + self.rules.handover
            )

    def advance(self, now: float) -> Message | None:
        speaking = now >= self.pace.due
        if (
            self.stirred
            or now >= self._timer
            or (speaking and now >= self._decided + self.rules.heartbeat / 2)
        ):
            self._decide(now)
        elif not speaking:
            return None
        message = self._speak(now) if now >= self.pace.due else None
        self._consent.shows(self.evidence.rows[self.me], self._listed, now)
        self.shown = self._held if now < self._consent.leaves_at else None
        self._wake(self._consent.leaves_at, now)
        return message

    def goodbye(self) -> Message:
        self.sequence += 1
        return Message(Kind.GOODBYE, self.sequence, self.me, pose=self.pose)

    @property
    def _listed(self) -> tuple[Handle, ...]:
        return self._held.roster.members if self._held else ()

    @property
    def _carried(self) -> Held | None:
        return self._origin if self._carried_at >= self._decided else None

    @property
    def _rank(self) -> int:
        return self._carried.roster.members.index(self.me) if self._carried else NO_RANK

    def _wake(self, when: float, now: float) -> None:
        if now < when < self._timer:
            self._timer = when

    def _decide(self, now: float) -> None:
        lease = self.evidence.lease
        self.stirred, self._decided = False, now
        self._timer = self.evidence.expire(now, self._vouched(now))
        self._miss_head(now)
        self._regroup(now)
        head = self._election.choose(self.proposal, self.head, self._rank, now)
        if head != self.head:
            self.head, self._asking_since = head, inf if head == self.me else now
            self._held_until = min(self._held_until, now + lease.scaled(self.rules.handover))
        self._members = self._lead(now) if head == self.me else ()
        if head != self.me:
            self._follow(now)
        listed = self._members or (lease.lossy and self._listed)  # on a lossy link members pass news on
        told = self._gist, head, self._consent.objections, self._asking_since < inf, listed
        if told != self._told:
            self._told = told
            self.pace.changed(now, lease.lossy)
        elif self._asked:
            self.pace.want(now)

    def _vouched(self, now: float) -> Collection[Handle]:
        """A fresh roster shows that its head and members are alive, even those not heard directly."""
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

    def _miss_head(self, now: float) -> None:
        """A head that another member has not heard either is given up before a long lease ends."""
        evidence, held, lease = self.evidence, self._held, self.evidence.lease.length
        if not (held and held.roster.head == self.head and (head := evidence.peers.get(self.head))):
            return
        last = max(held.issued, head.heard)
        patience = max(SHARED_SILENCE * lease, 2 * self.rules.min_lease * self.rules.heartbeat)
        self._wake(last + patience, now)
        others = (evidence.peers.get(who) for who in self._listed)
        if now >= last + patience and any(peer and peer.heard > last + 0.8 * patience for peer in others):
            evidence.retire(self.head)

    def _regroup(self, now: float) -> None:
        me, evidence = self.me, self.evidence
        gists = {who: peer.message.gist for who, peer in evidence.peers.items()}
        gists[me] = self._gist
        self._conduct.review({who: gist.affirms for who, gist in gists.items()}, now)
        claims = {who for who, gist in gists.items() if me in gist.affirms}
        self._consent.review(evidence.rows[me], claims.union(self.proposal, self._listed), now)
        evidence.objections[me] = self._consent.objections

        old = self._origin.roster.members if self._origin else ()
        self.evidence.crowd, self._scores = evidence.around((me, *old), gists, now)
        # Hysteresis rests on signed rosters, which all agents share, and not on each one's own last guess.
        rosters = {self._held.roster.head: self._held.roster} if self._held else {}
        for who in evidence.crowd:
            if (peer := evidence.peers.get(who)) and (roster := peer.message.roster) and roster.head == who:
                rosters.setdefault(who, roster)
        before = {
            who: rosters[head].situation
            for head in sorted(rosters, reverse=True)
            for who in rosters[head].members
        }
        groups = partition(self._scores, before, self.rules, suspects=self._conduct.suspects)
        self.proposal = next((group for group in groups if me in group), (me,))
        if not old or heir(old, groups) is self.proposal:
            self._carried_at = now
        elif now > self._carried_at + self.rules.heartbeat + self.rules.handover:
            self._origin = None

    # As a member

    def _offer(self, author: Handle, message: Message, roster: Roster, now: float) -> None:
        """Take the head's roster, from the head or from whoever relays it."""
        held = self._held if self._asking_since == inf else None
        if held and roster.sequence <= held.roster.sequence:
            return
        listed = self.me in roster.members
        if listed:
            sent = self._sent.get(roster.acknowledged[roster.members.index(self.me)], -inf)
            if author == self.head and now - self.rules.max_lease < sent < now - 2 * self.rules.heartbeat:
                self.evidence.lease.stretch(
                    (now - sent) / 2, now
                )  # a slow link needs room for the round trip
            if sent < now - self.evidence.lease.length or (not held and sent < self._asking_since):
                return
        elif not held:
            return
        if author != self.head and not self._notary.check_roster(self.head, message.signed_roster):
            return
        if not listed:
            self._held, self._asking_since, self.stirred = None, now, True
            return
        self._held = self._origin = Held(roster, message.signed_roster, now - message.roster_held / 1000)
        self._held_until = self._asking_since = inf
        self._carried_at = now
        self._election.refused.pop(self.head, None)
        if held and (roster.members, roster.situation) == (held.roster.members, held.roster.situation):
            self.shown = self.shown and self._held
        else:
            self.stirred = True

    def _follow(self, now: float) -> None:
        lease, held = self.evidence.lease.length, self._held
        if held and self._asking_since == inf:
            word = self.evidence.peers[self.head].message
            if word.head == self.head and not word.roster and word.sequence > held.roster.sequence:
                self._held, self._asking_since = None, now
            elif now >= held.issued + lease:
                self._asking_since, self._held_until = now, now + self.rules.handover
            else:
                shunned = self._election.audit(held.roster, self.proposal, self._consent.objections, now)
                self._wake(now + 1e-3 if shunned else held.issued + lease, now)
        if now >= self._asking_since + 1.5 * lease:
            self._election.refused.setdefault(self.head, now + self.rules.avoid)
        if now >= self._held_until:
            self._held, self._held_until = None, inf
        self._wake(self._held_until, now)

    # As a head

    def _lead(self, now: float) -> tuple[Handle, ...]:
        """Who goes on the roster. Nobody, while the old view stands in until its members have come over."""
        me, peers = self.me, self.evidence.peers
        listed = {who for who in self.proposal if who not in peers or peers[who].message.head == me}
        if now < self._started + INTRODUCTIONS:
            listed &= {me, *peers}
            self._wake(self._started + INTRODUCTIONS, now)
        if now < self._held_until < inf and any(
            who in self.proposal and who not in listed for who in self._listed
        ):
            self._wake(self._held_until, now)
            return ()
        self._held_until = inf
        for who in self.proposal:
            # A person without an agent cannot choose, so of two heads that would list them the first does.
            if who < me and who in peers and (theirs := peers[who].message.roster) and theirs.head == who:
                listed -= {person for person in theirs.members if person not in peers and person != me}
        if len(listed) < 2:
            self._held = None
            return ()
        earlier = [who for who in (self._origin.roster.members if self._origin else ()) if who in listed]
        return (*earlier, *sorted(listed.difference(earlier)))

    def _sign(self, members: tuple[Handle, ...], now: float) -> Held:
        evidence, peers = self.evidence, self.evidence.peers
        old = predecessor(members, self._carried, evidence, self._notary)
        last = {who: peers[who].message.sequence for who in members if who in peers} | {
            self.me: self.sequence
        }
        roster = Roster(
            head=self.me,
            sequence=self.sequence,
            situation=old.roster.situation if old else self._random.getrandbits(48),
            age=milliseconds(now - old.since) if old else 0,
            members=members,
            acknowledged=tuple(acknowledgement(last[who]) if who in last else NO_AGENT for who in members),
            confidence=confidence(members, self._scores),
            centre=centre(members, evidence.poses() | ({self.me: self.pose} if self.pose else {})),
            cues=fuse_cues(evidence, members, self.cues, now),
        )
        return Held(roster, self._notary.sign_roster(msgpack.encode(roster)), now)

    # Speaking

    def _speak(self, now: float) -> Message:
        self.sequence += 1
        oldest = now - max(self.rules.max_lease, self.evidence.lease.length)
        while self._sent and self._sent[first := next(iter(self._sent))] < oldest:
            del self._sent[first]
        self._sent[acknowledgement(self.sequence)] = now
        self.pace.sent(now)
        if self._members:
            self._held = self._origin = self._sign(self._members, now)
            self._carried_at = now
        if self.head == self.me:
            kind = Kind.RESPONSE if self._asked else Kind.HEAD
        else:
            kind = Kind.REQUEST if self._asking_since < inf else Kind.MEMBER
        if kind is Kind.REQUEST and self.head not in self._election.refused:
            self.pace.want(now + self.rules.request_gap)
        self._asked = False
        held, opinions, others = self._held, self.evidence.rows[self.me], self._others()
        return Message(
            kind=kind,
            sequence=self.sequence,
            head=self.head,
            rank=self._rank,
            pose=self.pose,
            signed_roster=held.signed if held else b"",
            roster_held=milliseconds(now - held.issued) if held else 0,
            others=others,
            codes=pack_codes([opinions.get(who, 0) for who in self._listed + others]),
            objections=self._consent.objections,
            cues=self.cues,
            claim=self.claim,
        )

    def _others(self) -> tuple[Handle, ...]:
        """Whom else to give an opinion on. What does not fit is the plainest denials of the least concern."""
        members, opinions = self._listed, self.evidence.rows[self.me]
        others = [who for who in opinions if who not in members]
        used = len(msgpack.encode((self._consent.objections, self.cues, self.claim))) + 2 * len(members)
        room = max(0, (MAX_STATE_BYTES - used - (len(self._held.signed) if self._held else 0)) // 11)
        if len(others) > room:
            others.sort(
                key=lambda who: (who not in self.evidence.crowd, (opinions[who] & 255) - (opinions[who] >> 8))
            )
        return tuple(others[:room])
