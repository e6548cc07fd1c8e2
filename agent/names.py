"""People travel as handles. Names are sent when asked for, and prove themselves by their hash."""

from collections.abc import Iterable
from contextlib import suppress

from ..consensus.messages import Handle
from ..identity.certificate import handle_of
from ..records.errors import InputError
from ..records.feed import check_id

MAX_ASKED = 32
MAX_OFFERED_BYTES = 800


class Names:
    def __init__(self, own: str, authority: bytes, capacity: int) -> None:
        self._own, self._authority, self._capacity = own, authority, capacity
        self._handles: dict[str, Handle] = {}
        self._names: dict[Handle, str] = {}
        self._resting: dict[Handle, str] = {}
        """Those that were in use before the last turn."""
        self._missing: set[Handle] = set()
        self._asked: set[Handle] = set()
        self._offers: dict[str, None] = {}

    def handle(self, name: str) -> Handle:
        handle = self._handles.get(name)
        if handle is None:
            if len(self._handles) >= self._capacity:
                self.turn()
            handle = self._handles[name] = handle_of(name, self._authority)
            self._names[handle] = name
        return handle

    def known(self, handle: Handle) -> str | None:
        """The name, or None until the peers that are now asked for it have answered."""
        name = self._names.get(handle) or self._wake(handle)
        if name is None and len(self._missing) < MAX_ASKED:
            self._missing.add(handle)
        return name

    def name(self, handle: Handle) -> str:
        return self.known(handle) or f"#{handle:016x}"

    def offer(self, handles: Iterable[Handle]) -> None:
        known = (self._names.get(handle) or self._wake(handle) for handle in handles)
        self._offers.update((name, None) for name in known if name)

    def learn(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(InputError):
                check_id(name)
                self.handle(name)

    def turn(self) -> None:
        """Forget the names that nothing has used since the last turn."""
        self._resting, self._names, self._handles = self._names, {}, {}
        self.handle(self._own)

    def _wake(self, handle: Handle) -> str | None:
        if name := self._resting.get(handle):
            self.handle(name)
        return name

    @property
    def pending(self) -> bool:
        """There is something to say that has not been said yet."""
        return bool(self._offers or self._missing - self._asked)

    def to_send(self) -> tuple[tuple[Handle, ...], tuple[str, ...]]:
        """The handles to ask for, and the names to give."""
        self._asked, self._missing = self._missing - self._names.keys(), set()
        offers: list[str] = []
        room = MAX_OFFERED_BYTES
        for name in list(self._offers):
            room -= len(name.encode()) + 3
            if room < 0:
                break
            offers.append(name)
            del self._offers[name]
        return tuple(sorted(self._asked)), tuple(offers)
