"""The protocol paper's algorithms 1 to 3, given every fair help, as a yardstick for the simulator.

A `Message` stands for the paper's four kinds like this:

- HEAD and MEMBER go out at a fixed period, and they alone carry opinions.
- REQUEST and RESPONSE name their addressee in `others`. A response accepts if its roster lists the addressee,
  forwards if its `head` is not its author, and otherwise refuses.
- A member attaches the roster that it shows, for observers. Agents read that copy only when forwarded.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from math import exp, inf
from random import Random

from msgspec import Struct, msgpack

from ..consensus.evidence import APART_CODE
from ..consensus.messages import (
    NO_AGENT,
    Code,
    Gist,
    Handle,
    Kind,
    Message,
    Report,
    Roster,
    decode,
    pack_codes,
)
from ..consensus.opinion import floored
from ..consensus.protocol import MAX_STATE_BYTES, Protocol
from ..consensus.rosters import Held, Notary
from ..consensus.rules import Rules
from ..records.limits import MAX_MEMBERS


class Tuning(Struct, frozen=True, kw_only=True):
    """The best found for all networks at once. Times are in seconds."""

    period: float = 0.86
    """The paper's T, as a share of `Rules.heartbeat`. Lower passes 1.2 messages a second on a clean link."""
    timeout: float = 20.0
    """The silence after which a head or a member has gone. Higher notices a crash later."""
    stray: float = 3.0
    """How long a member may name a head outside the cluster and stay listed."""
    retry: float = 0.1
    """The wait for a response, and between looks for a candidate."""
    refusal: float = 0.3
    """How long a refusal is remembered."""
    join: float = 0.6
    keep: float = 0.45
    """The fused probability above which two clusters merge, and above which a member stays."""
    floor: float = 0.03
    """No opinion counts as surer than this."""
    fade: float = 0.3
    """The age at which an opinion's weight has fallen to 1/e, so that a lost update holds up less."""
    far: float = 0.3
    """The weight of the other cluster's opinions. The paper asks only one's own cluster, which is 0."""


def designated(a: Handle, b: Handle) -> Handle:
    """Of two heads that ask each other, the one whose id is closer to the hash of both (section 3.5)."""
    digest = int.from_bytes(sha256(msgpack.encode(sorted((a, b)))).digest()[:8])
    return min(a, b, key=lambda who: (abs(who - digest), who))


class PaperProtocol(Protocol):
    tuning = Tuning()
    head: Handle
    sequence: int
    stirred: bool

    def __init__(
        self,
        me: Handle,
        rules: Rules,
        notary: Notary,
        trust: Mapping[Handle, float],
        random: Random,
        now: float,
    ) -> None:
        super().__init__(me, rules, notary, trust, random, now)
        self._signer, self._granted, self._dice = notary, trust, random
        self._cluster = {me: now}
        """In order of arrival, with when each was last confirmed."""
        self._said: dict[Handle, tuple[Mapping[Handle, Code], Gist, float]] = {me: ({}, Gist.of({}), now)}
        self._heard: dict[Handle, float] = {}
        self._refusals: dict[Handle, float] = {}
        self._requesters: dict[Handle, Collection[Handle]] = {}
        self._awaited: Handle | None = None
        self._forwarded: dict[Handle, Collection[Handle]] = {}
        self._beat_at = now + random.random() * self.tuning.period * rules.heartbeat
        self._ask_at, self._poll_at = now, inf

    @property
    def deadline(self) -> float:
        return min(self._beat_at, self._poll_at)

    def opine(self, opinions: dict[Handle, Code]) -> None:
        if opinions != self._said[self.me][0]:
            self.evidence.rows[self.me] = opinions
            self._said[self.me] = opinions, Gist.of(opinions), inf
            self.stirred = True

    def receive(self, author: Handle, message: Message, now: float) -> None:
        news = self.evidence.hear(author, message, now)
        if message.kind is Kind.GOODBYE and news:
            self.forget(author)
        peer = self.evidence.peers.get(author)
        if not peer or peer.message is not message:
            return
        self._heard[author] = now
        self.stirred |= news and self.head == self.me
        if message.kind in (Kind.HEAD, Kind.MEMBER):
            self._said[author] = message.opinions, message.gist, now
        if message.head == author:
            self._hear_head(author, message, now)
        elif author == self.head:
            self.head = message.head  # merged into another cluster, or round a cycle and back
            self.stirred = True
            if self.head == self.me:
                self._cluster = dict.fromkeys(self._cluster, now)
        elif author in self._cluster and message.head in self._cluster:
            self._cluster[author] = now
        if message.kind in (Kind.REQUEST, Kind.RESPONSE) and message.others == (self.me,):
            self.stirred = True
            if message.kind is Kind.RESPONSE:
                self._hear_response(author, message, now)
            elif author != self._awaited or designated(self.me, author) == self.me:
                self._requesters[author] = _members(author, message)

    def receive_report(self, author: Handle, report: Report, now: float) -> None:
        self.evidence.hear_report(author, report, now)
        self._heard[author] = now

    def forget(self, author: Handle) -> None:
        self.evidence.forget(author)
        self._said.pop(author, None)
        self._requesters.pop(author, None)
        if author in self._cluster and self.head in (author, self.me):
            del self._cluster[author]
            self.stirred = True

    def advance(self, now: float) -> Message | None:
        if not self.stirred and now < self.deadline:
            return None
        self.stirred, self._poll_at = False, inf
        if self.head != self.me and self.head not in self._cluster and self.head not in self.evidence.peers:
            self._succeed(self._cluster, now)
        if now >= self._beat_at:
            message = self._beat(now)
        elif self._requesters:
            message = self._respond(now)
        else:
            message = self._request(now) if self.head == self.me else None
        if message:
            self._poll_at = now
        self.proposal = tuple(self._cluster)
        return message

    # Algorithm 1: the periodic message

    def _beat(self, now: float) -> Message:
        timeout = self.tuning.timeout
        for who, heard in list(self._heard.items()):
            if heard < now - timeout:
                self.forget(who)
            if heard < now - timeout - self.rules.mourning:
                del self._heard[who]
        if self.head != self.me and self._cluster[self.me] < now - timeout:
            self._succeed([who for who in self._cluster if who != self.head], now)
        if self.head == self.me:
            self._exclude(now)
            self._publish(now)
        self._beat_at = now + self.tuning.period * self.rules.heartbeat
        opinions, listed = self._said[self.me][0], self.shown.roster.members if self.shown else ()
        room = (MAX_STATE_BYTES - 2 * len(listed) - len(self.shown.signed if self.shown else b"")) // 11
        others = sorted(opinions.keys() - listed, key=lambda who: (opinions[who] & 255, who))[:room]
        codes = [opinions.get(who, 0) for who in (*listed, *others)]
        return self._message(Kind.HEAD if self.head == self.me else Kind.MEMBER, others, now, codes)

    def _exclude(self, now: float) -> None:
        """The head drops the silent and the strayed, and keeps its own part of the rest."""
        peers, tuning, cluster = self.evidence.peers, self.tuning, self._cluster
        for who in self._wanted().union(cluster) - self._heard.keys():
            if who in cluster or self._check([who], now):
                cluster[who] = now  # a person without an agent cannot ask, or answer
        for who, confirmed in list(cluster.items()):
            strayed = who in peers and peers[who].message.head not in cluster
            if confirmed < now - (tuning.stray if strayed else tuning.timeout):
                del cluster[who]
        part = self._own_part(cluster, now)
        self._cluster = {who: confirmed for who, confirmed in cluster.items() if who in part}

    def _own_part(self, people: Collection[Handle], now: float) -> list[Handle]:
        """A split: build the cluster again from this agent, adding the best fit while it passes."""
        part, rest = [self.me], set(people) - {self.me}
        while rest and len(part) < MAX_MEMBERS:
            score, best = max((self._fused(part, [who], now), who) for who in rest)
            if score <= self.tuning.keep:
                break
            part.append(best)
            rest.remove(best)
        return part

    def _succeed(self, left: Collection[Handle], now: float) -> None:
        """Each of those left without a head announces its part of them at once. The hash then picks one."""
        part = self._own_part(left, now)
        self.head, self.stirred = self.me, True
        self._cluster = {who: now for who in left if who in part}
        if len(part) > 1:
            self._beat_at = now
        else:
            self.shown = None

    def _lead(self, now: float) -> tuple[Handle, ...]:
        """The members whom this head lists."""
        return tuple(self._cluster) if len(self._cluster) > 1 else ()

    def _publish(self, now: float) -> None:
        members, old = self._lead(now), self.shown
        if not members:
            self.shown = None
            return
        if old and 2 * len({*members} & {*old.roster.members}) > len(old.roster.members):
            situation, since = old.roster.situation, old.since
        else:
            situation, since = self._dice.getrandbits(48), now
        agents = tuple(1 if who in self._heard or who == self.me else NO_AGENT for who in members)
        roster = Roster(self.me, self.sequence, situation, round(1000 * (now - since)), members, agents)
        self.shown = Held(roster, self._signer.sign_roster(msgpack.encode(roster)), now)

    def _hear_head(self, author: Handle, message: Message, now: float) -> None:
        """A member shows what its head lists. Another head's list may be a merge or a succession."""
        members = _members(author, message)
        if self.me not in members:
            if author == self.head:
                self._succeed([who for who in self._cluster if who not in members], now)
        elif message.roster and (author == self.head or self._moves_to(author, members, now)):
            self.stirred |= author != self.head or self._cluster.keys() != {*members}
            self.head, self._awaited, self._cluster = author, None, dict.fromkeys(members, now)
            self.shown = Held(message.roster, message.signed_roster, now - message.roster_held / 1000)

    def _moves_to(self, head: Handle, members: Collection[Handle], now: float) -> bool:
        ours, keep = self._cluster.keys(), self.tuning.keep
        stay, gained, lost = ours & members, {*members} - ours, ours - members
        if not (gained or lost):
            return self.head == self.me and head in (self._awaited, designated(self.me, head))
        return (not gained or self._fused(stay, gained, now) > keep) and (
            not lost or self._fused(stay, lost, now) <= keep
        )

    # Algorithm 2: sending requests

    def _request(self, now: float) -> Message | None:
        """Ask the best candidate's head directly, as known from the messages heard (section 3.7)."""
        peers, wanted = self.evidence.peers, self._wanted()
        self._poll_at = now + self.tuning.retry if wanted else inf
        if now < self._ask_at:
            self._poll_at = self._ask_at
            return None
        heads = {peers[who].message.head for who in wanted if who in peers} | wanted
        clusters = {
            who: _members(who, peers[who].message)
            for who in heads
            if who in peers and peers[who].message.head == who
        } | self._forwarded
        self._awaited, self._forwarded = None, {}
        self._refusals = {who: until for who, until in self._refusals.items() if until > now}
        fit = [who for who in clusters if who not in self._refusals and self._check(clusters[who], now)]
        if not fit:
            return None
        self._awaited = max(fit, key=lambda who: (len(clusters[who]), who))
        self._ask_at = now + self.tuning.retry
        return self._message(Kind.REQUEST, [self._awaited], now)

    def _hear_response(self, author: Handle, message: Message, now: float) -> None:
        if author != self._awaited:
            return
        self._awaited, self._ask_at = None, now
        if message.head not in (author, self.me):
            self._forwarded = {message.head: _members(message.head, message)}
        elif self.me not in _members(author, message):
            self._refusals[author] = now + self.tuning.refusal
        else:
            self._ask_at = now + self.tuning.retry

    def _wanted(self) -> set[Handle]:
        """Those outside the cluster towards whom someone in it, or a provider, leans."""
        gists = [self._said[who][1] for who in self._cluster if who in self._said]
        gists += [Gist.of(rows.get(self.me, {})) for rows in self.evidence.surveys.values()]
        return {who for gist in gists for who in gist.leans} - self._cluster.keys()

    # Algorithm 3: answering requests

    def _respond(self, now: float) -> Message:
        first = next(iter(self._requesters))
        if self.head == self.me:
            for members in self._requesters.values():
                if self._check(members, now):
                    self._cluster |= dict.fromkeys(members, now)
            self._publish(now)
        answered = {first, *self._cluster} if self.head == self.me else {first}
        self._requesters = {who: each for who, each in self._requesters.items() if who not in answered}
        return self._message(Kind.RESPONSE, [first], now)

    # Deciding (section 3.4)

    def _check(self, members: Collection[Handle], now: float) -> bool:
        new = {*members} - self._cluster.keys()
        fits = 0 < len(new) <= MAX_MEMBERS - len(self._cluster)
        return fits and self._fused(self._cluster, new, now) > self.tuning.join

    def _fused(self, ours: Collection[Handle], theirs: Collection[Handle], now: float) -> float:
        """The expectation of the averaging fusion of every opinion on a pair across two clusters."""
        pro = contra = weights = 0.0
        for code, weight in self._opinions(ours, theirs, now):
            r, s = _evidence(code, self.tuning.floor)
            pro, contra, weights = pro + weight * r, contra + weight * s, weights + weight
        return (pro + weights / 2) / (pro + contra + weights) if weights else 0.0

    def _opinions(
        self, ours: Collection[Handle], theirs: Collection[Handle], now: float
    ) -> Iterator[tuple[Code, float]]:
        for authors, others, say in (ours, theirs, 1.0), (theirs, ours, self.tuning.far):
            for author in authors:
                if author in self._said:
                    row, _, when = self._said[author]
                    weight = say * self._granted.get(author, 1.0) * exp(min(0, when - now) / self.tuning.fade)
                    yield from ((row[other], weight) for other in others if row.get(other))
        for provider, rows in self.evidence.surveys.items():
            weight = self.rules.provider_weight * self._granted.get(provider, 1.0)
            seen = ((a, b) for a in ours if a in rows for b in theirs if b in rows)
            yield from ((rows[a].get(b, APART_CODE), weight) for a, b in seen)

    def _message(self, kind: Kind, others: list[Handle], now: float, codes: Sequence[Code] = ()) -> Message:
        self.sequence += 1
        held = self.shown
        blank = [0] * (len(others) + (len(held.roster.members) if held else 0))
        return Message(
            kind=kind,
            sequence=self.sequence,
            head=self.head,
            pose=self.pose,
            signed_roster=held.signed if held else b"",
            roster_held=round(1000 * max(0.0, now - held.issued)) if held else 0,
            others=tuple(others),
            codes=pack_codes(codes or blank),
            claim=self.claim,
        )


def _members(head: Handle, message: Message) -> tuple[Handle, ...]:
    return message.roster.members if message.roster else (head,)


@lru_cache(maxsize=2048)
def _evidence(code: Code, floor: float) -> tuple[float, float]:
    return floored(decode(code), floor).evidence
