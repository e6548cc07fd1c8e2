"""Which topics carry what. They are keyed hashes, so a broker learns neither places nor zones.

ospace/SITE/all          for the whole site, under any key
ospace/SITE/ZONE/CELL    from a 10 m cell of the floor, or from a device that does not know its place
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from .contract import Place

CELL = 10.0
MAX_CELLS = 256
"""Rather than name more cells than this, a device listens or speaks to the whole site."""


class Topics:
    def __init__(self, site_id: str, key: bytes | None, zone: str, reach: float) -> None:
        self.site_id, self._zone, self._reach = site_id, f"zone {zone}", reach
        self.key = key
        """The site key. Topics change with it, so a revoked device cannot tell who is in which cell."""
        self._root = f"ospace/{site_id}"
        self._all = f"{self._root}/all"

    def to_send(self, places: Sequence[Place] | None) -> set[str]:
        cells = {f"cell {int(x // CELL)} {int(y // CELL)}" for x, y in places or ()} or {"nowhere"}
        if places is None or self.key is None or len(cells) > MAX_CELLS:
            return {self._all}
        return {f"{self._root}/{_hashed(self.key, self._zone)}/{_hashed(self.key, cell)}" for cell in cells}

    def to_hear(self, places: Sequence[Place] | None) -> set[str]:
        if self.key is None:
            return {self._all}
        zone = f"{self._root}/{_hashed(self.key, self._zone)}"
        if places is not None and not places:
            return {self._all, f"{zone}/+"}
        if places is not None and len(self._span(0.0)) ** 2 <= MAX_CELLS:
            squares = {(self._span(x), self._span(y)) for x, y in places}
            cells = {f"cell {i} {j}" for across, along in squares for i in across for j in along}
            if len(cells) <= MAX_CELLS:
                near = {f"{self._root}/+/{_hashed(self.key, cell)}" for cell in cells}
                return {self._all, f"{zone}/{_hashed(self.key, 'nowhere')}", *near}
        return {self._all, f"{self._root}/+/+"}

    def _span(self, middle: float) -> range:
        return range(int((middle - self._reach) // CELL), int((middle + self._reach) // CELL) + 1)


@lru_cache(maxsize=2 * MAX_CELLS)
def _hashed(key: bytes, text: str) -> str:
    return blake2b(text.encode(), key=key, digest_size=8, person=b"ospace topic").hexdigest()
