"""When to speak, and how long to wait for others."""

from math import exp, inf

from .rules import Rules


class Lease:
    """How long a message counts. It follows the link, and every other timeout scales with it."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._worst = 0.0
        self._worst_at = -inf
        self._lost_at = -inf
        self.length = rules.min_lease
        self.lossy = False

    def lost(self, silence: float, now: float) -> None:
        """A peer's messages went missing, and it was not heard for this long."""
        if silence > self._rules.max_lease:
            return  # an absence says nothing about the link
        self._lost_at = now
        if silence > self._remembered(now):
            self._worst, self._worst_at = silence, now
        self.update(now)

    def update(self, now: float) -> None:
        rules = self._rules
        self.length = max(rules.min_lease, min(rules.lease_factor * self._remembered(now), rules.max_lease))
        self.lossy = now - self._lost_at < rules.max_lease

    def scaled(self, timeout: float) -> float:
        return timeout * self.length / self._rules.min_lease

    def _remembered(self, now: float) -> float:
        return self._worst * exp((self._worst_at - now) / self._rules.lease_memory)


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
