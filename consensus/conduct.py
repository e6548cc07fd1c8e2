"""Trust falls for an author whom the others keep contradicting."""

from collections.abc import Mapping

from .evidence import APART_CODE, Evidence
from .messages import DENIES, Code, Handle

MIN_CONDUCT = 0.3
"""An honest agent that is wrongly blamed must still be able to join a group and clear its name."""


class Conduct:
    def __init__(self, evidence: Evidence, granted: Mapping[Handle, float], now: float) -> None:
        self._evidence = evidence
        self._granted = granted
        self._standing: dict[Handle, float] = {}
        self._reviewed = now
        self.suspects: set[Handle] = set()
        evidence.trust = dict(granted)

    def review(self, affirms: Mapping[Handle, frozenset[Handle]], now: float) -> None:
        """Blame whoever is contradicted now, and let trust follow. `affirms` is whom each agent claims."""
        evidence, rules = self._evidence, self._evidence.rules
        elapsed, self._reviewed = now - self._reviewed, now
        self.suspects = self._contradicted_agents(affirms) | self._contradicted_providers(affirms)
        if not (self.suspects or self._standing):
            return
        # On a lossy link an opinion may only be late, so trust falls more slowly there.
        loss = elapsed * rules.trust_loss / evidence.lease.scaled(1.0)
        for author in self.suspects | self._standing.keys():
            change = -loss if author in self.suspects else elapsed * rules.trust_gain
            self._standing[author] = max(MIN_CONDUCT, self._standing.get(author, 1.0) + change)
            if self._standing[author] >= 1:
                del self._standing[author]
        earned = {who: round(value, 1) * self._granted.get(who, 1.0) for who, value in self._standing.items()}
        evidence.trust = {**self._granted, **earned}

    def _contradicted_agents(self, affirms: Mapping[Handle, frozenset[Handle]]) -> set[Handle]:
        """Where one claims a pair and the other denies it, their companions say who is wrong."""
        rows, trust = self._evidence.rows, self._evidence.trust
        blamed: set[Handle] = set()
        for claimer, claimed in affirms.items():
            for denier in claimed:
                if (
                    denier not in affirms
                    or claimer in affirms[denier]
                    or not _denies(rows[denier].get(claimer))
                ):
                    continue
                verdict = 0.0
                for one, other in (claimer, denier), (denier, claimer):
                    for witness in affirms[one]:
                        if one in affirms.get(witness, ()):
                            says = (other in affirms[witness]) - _denies(rows[witness].get(other))
                            verdict += says * trust.get(witness, 1.0)
                if abs(verdict) > 0.5:
                    blamed.add(denier if verdict > 0 else claimer)
        return blamed

    def _contradicted_providers(self, affirms: Mapping[Handle, frozenset[Handle]]) -> set[Handle]:
        """A provider is wrong when it denies most of the pairs whose two people both claim each other."""
        blamed: set[Handle] = set()
        for provider, rows in self._evidence.surveys.items():
            denied = [
                _denies(rows[a].get(b, APART_CODE))
                for a in affirms.keys() & rows.keys()
                for b in affirms[a]
                if a < b and b in rows and a in affirms.get(b, ())
            ]
            if len(denied) > 2 and 2 * sum(denied) > len(denied):
                blamed.add(provider)
        return blamed


def _denies(code: Code | None) -> bool:
    return code is not None and (code >> 8) - (code & 255) < DENIES
