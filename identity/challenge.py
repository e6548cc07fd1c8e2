"""Freshness without clocks: a boot counts only from the message in which it answers our nonce.

Like the protocol, this machine has no I/O, clock or randomness of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from math import inf
from random import Random

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Struct

from .certificate import Certificate

NONCE_LIFE = 10.0
"""A nonce is sent for this long, and its answers are taken for twice as long."""
BOOT_MEMORY = 60.0
"""How long a silent boot is remembered. It outlasts the nonce, so that an answer cannot be played again."""
ASK_AGAIN = 0.9
"""How often the same boot is challenged at most."""
HURRY_AGAIN = 0.25
"""How often the same identity can make us send ahead of the heartbeat."""
CLONE_AFTER = 3.0
"""A replaced boot waits this long. If both still speak then, it is no late packet, but a second copy."""
MAX_LISTED = 40
_WINDOW = (1 << 64) - 1

Whereabouts = tuple[float, float] | None
"""Where a device was heard, so that a broker can take a handshake there and nowhere else."""


class Handshake(Struct, frozen=True, array_like=True):
    signed_certificate: bytes
    nonce: int
    hello: bool = False
    """The sender has just booted, and challenges everyone."""
    challenged: tuple[int, ...] = ()
    """Boot ids."""
    answers: tuple[int, ...] = ()
    """Other agents' nonces."""
    visitor: bool = False
    """The sender only looks on, beside the agent that may be running with the same identity."""


@dataclass(slots=True)
class Boot:
    """One run of a certified device."""

    author: int
    id: int
    certificate: Certificate
    key: Ed25519PublicKey
    counter: int
    heard: float
    seen: int = _WINDOW
    """Bit `n` says that `counter - n` has arrived. Nothing from before the first message ever counts."""
    proven_at: float = -inf
    replaced_at: float = inf

    def is_new(self, counter: int) -> bool:
        behind = self.counter - counter
        return behind < 0 or (behind < 64 and not self.seen >> behind & 1)

    def accept(self, counter: int, now: float) -> None:
        ahead = counter - self.counter
        if ahead > 0:
            self.seen, self.counter, self.heard = (self.seen << min(ahead, 64) | 1) & _WINDOW, counter, now
        else:
            self.seen |= 1 << -ahead


class Gate:
    def __init__(
        self, signed_certificate: bytes, capacity: int, random: Random, now: float, visitor: bool = False
    ) -> None:
        self._visitor = visitor
        self._signed_certificate, self._capacity, self._random = signed_certificate, capacity, random
        self.boot = random.getrandbits(64)
        self.proven: dict[int, Boot] = {}
        """By author."""
        self.unproven: dict[tuple[int, int], Boot] = {}
        """By author and boot id: those whose signature was good, but who have not answered."""
        self._nonces: list[int] = []
        self._nonce_at = -inf
        self._hello = True
        self._to_challenge: dict[tuple[int, int], Whereabouts] = {}
        self._to_answer: dict[int, Whereabouts] = {}
        self._challenged: dict[tuple[int, int], float] = {}
        self._hurried: dict[int, float] = {}
        self._spent: dict[int, tuple[int, float]] = {}
        self._tidied = now
        self.audience: list[Whereabouts] = []
        """Whom the last handshake is for."""

    def greet(self) -> None:
        self._hello = True

    def concerns_us(self, handshake: Handshake) -> bool:
        return handshake.hello or self.boot in handshake.challenged or self.answered(handshake)

    def answered(self, handshake: Handshake) -> bool:
        return any(nonce in handshake.answers for nonce in self._nonces)

    def challenge(self, author: int, boot: int, where: Whereabouts, now: float) -> None:
        key = author, boot
        if now >= self._challenged.get(key, -inf) + ASK_AGAIN and len(self._to_challenge) < self._capacity:
            self._to_challenge[key] = where

    def answer(self, handshake: Handshake, where: Whereabouts) -> bool:
        """Answer a checked handshake if it challenges us. True if it does."""
        asked = handshake.hello or self.boot in handshake.challenged
        if asked and len(self._to_answer) < 2 * self._capacity:
            self._to_answer[handshake.nonce] = where
        return asked

    def may_hurry(self, author: int, now: float) -> bool:
        if now < self._hurried.get(author, -inf) + HURRY_AGAIN or len(self._hurried) >= self._capacity:
            return False
        self._hurried[author] = now
        return True

    def remember(self, boot: Boot) -> None:
        self.unproven[boot.author, boot.id] = boot
        if len(self.unproven) > self._capacity:
            self._evicted(self.unproven.pop(next(iter(self.unproven))), boot.heard)

    def must_wait(self, boot: Boot, now: float) -> bool:
        """Without the wait, two copies would push each other out for ever, and neither be reported."""
        spent = boot.id in self._spent and boot.counter <= self._spent[boot.id][0]
        return spent or boot.replaced_at <= now < boot.replaced_at + CLONE_AFTER

    def is_clone(self, boot: Boot, now: float) -> bool:
        """Whether a boot that has just answered runs beside the one that replaced it."""
        current = self.proven.get(boot.author)
        return current is not None and boot.replaced_at < inf and current.heard > now - CLONE_AFTER / 2

    def expel(self, revoked: Callable[[Certificate], bool]) -> list[int]:
        """Forget the boots of revoked certificates, and give the authors that had been let in."""
        self.unproven = {key: boot for key, boot in self.unproven.items() if not revoked(boot.certificate)}
        authors = [author for author, boot in self.proven.items() if revoked(boot.certificate)]
        for author in authors:
            del self.proven[author]
        return authors

    def admit(self, boot: Boot, now: float) -> None:
        author = boot.author
        self.unproven.pop((author, boot.id), None)
        self._to_challenge.pop((author, boot.id), None)
        if old := self.proven.pop(author, None):
            old.replaced_at = now
            self.remember(old)
        elif len(self.proven) >= self._capacity:
            self._evicted(self.proven.pop(min(self.proven, key=lambda who: self.proven[who].heard)), now)
        boot.seen, boot.proven_at, boot.replaced_at = _WINDOW, now, inf
        self.proven[author] = boot

    def _evicted(self, boot: Boot, now: float) -> None:
        """While the nonce that a boot answered is good, that answer must not count a second time."""
        if boot.proven_at > now - 2 * NONCE_LIFE:
            self._spent[boot.id] = boot.counter, now
        if len(self._spent) > self._capacity:
            self._nonces, self._nonce_at, self._spent = [], -inf, {}

    @property
    def waiting(self) -> bool:
        return bool(self._hello or self._to_challenge or self._to_answer)

    def handshake(self, now: float) -> Handshake | None:
        """What should ride on the next message."""
        if now > self._tidied + 1:
            self._tidy(now)
        if not self.waiting:
            return None
        if now >= self._nonce_at + NONCE_LIFE:
            self._nonces, self._nonce_at = [self._random.getrandbits(64), *self._nonces[:1]], now
        keys = list(islice(self._to_challenge, MAX_LISTED))
        self._challenged.update(dict.fromkeys(keys, now))
        answers = tuple(islice(self._to_answer, MAX_LISTED))
        hello, self._hello = self._hello, False
        self.audience = [*map(self._to_challenge.pop, keys), *map(self._to_answer.pop, answers)]
        self.audience += [None] * hello
        challenged = tuple(boot for _, boot in keys)
        return Handshake(self._signed_certificate, self._nonces[0], hello, challenged, answers, self._visitor)

    def _tidy(self, now: float) -> None:
        self._tidied = now
        if now >= self._nonce_at + NONCE_LIFE:
            del self._nonces[0 if now >= self._nonce_at + 2 * NONCE_LIFE else 1 :]
        self._challenged = {key: at for key, at in self._challenged.items() if at > now - ASK_AGAIN}
        self._spent = {key: each for key, each in self._spent.items() if each[1] > now - 3 * NONCE_LIFE}
        self._hurried = {who: at for who, at in self._hurried.items() if at > now - HURRY_AGAIN}
        self.proven = {key: boot for key, boot in self.proven.items() if boot.heard > now - BOOT_MEMORY}
        self.unproven = {key: boot for key, boot in self.unproven.items() if boot.heard > now - BOOT_MEMORY}
