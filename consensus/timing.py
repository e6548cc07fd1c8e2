"""When to speak, and how long to wait for others."""

from math import exp, inf

from .rules import Rules


class Lease:
    """How long a message counts. It follows the link, and every other timeout scales with it."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._shortest = self.length = rules.min_lease * rules.heartbeat
        self._worst = 0.0, -inf
        self._worst_stranger: tuple[float, float] = 0.0, -inf
        self._stranger: object = None
        self._lost_at = -inf
        self.lossy = False

    def lost(self, silence: float, now: float, stranger: object = None) -> None:
        """A peer's messages went missing, and it was not heard for this long. Name it if it is not close."""
        if silence > self._rules.max_lease:
            return  # an absence says nothing about the link
        self._lost_at = now
        if stranger is not None:
            # One device at the edge of range says little either, so it takes two strangers to set the lease.
            before, another = self._faded(self._worst_stranger, now), stranger != self._stranger
            if silence > before:
                self._worst_stranger, self._stranger = (silence, now), stranger
            silence = min(silence, before) if another else 0.0
        self.stretch(silence, now)

    def stretch(self, silence: float, now: float) -> None:
        if silence > self._faded(self._worst, now):
            self._worst = silence, now
        self.update(now)

    def update(self, now: float) -> None:
        rules = self._rules
        self.length = max(
            self._shortest, min(rules.lease_factor * self._faded(self._worst, now), rules.max_lease)
        )
        self.lossy = now - self._lost_at < rules.max_lease

    def scaled(self, timeout: float) -> float:
        return timeout * self.length / self._shortest

    def _faded(self, silence: tuple[float, float], now: float) -> float:
        return silence[0] * exp((silence[1] - now) / self._rules.lease_memory)


class Pace:
    """Send once a heartbeat, and at once on a change, within a token bucket."""

    def __init__(self, rules: Rules, now: float) -> None:
        self._rules = rules
        self._full_at = now
        self._wanted = now
        self._repeats = 0
        self.due = now

    def want(self, when: float) -> None:
        self._wanted = min(self._wanted, when)
        self.due = max(self._wanted, self._full_at - (self._rules.send_burst - 1) / self._rules.send_rate)

    def changed(self, now: float, lossy: bool) -> None:
        self._repeats = self._rules.repeats if lossy else 0
        self.want(now)

    def sent(self, now: float) -> None:
        self._full_at = max(self._full_at, now) + 1 / self._rules.send_rate
        self._wanted = inf
        self.want(now + (self._rules.repeat_gap if self._repeats else self._rules.heartbeat))
        self._repeats = max(0, self._repeats - 1)
