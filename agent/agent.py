"""What applications use: an `Agent` for a person or a provider, and an `Observer` of the whole site."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Mapping
from random import Random
from typing import Any, Self

from msgspec.structs import replace

from ..identity.certificate import Role
from ..identity.credentials import Identity
from ..perception.groups.classifier import Classifier, make_classifier
from ..records.errors import InputError
from ..records.feed import Observation, check_id, checked
from ..records.files import AnyPath
from ..records.layout import Layout
from ..records.picture import Picture, Situation, Testimony
from ..records.views import Gesture, View
from ..transport.contract import Transport
from .observer import ObserverNode
from .person import PersonNode
from .provider import ProviderNode
from .settings import Settings
from .shell import Shell
from .sources import follow_source

MAX_BACKLOG = 256
"""A reader that falls further behind than this many views misses the oldest."""


def load(path: AnyPath, changes: Mapping[str, Any]) -> tuple[Identity, Settings]:
    """An identity, and its site's settings with these changes. A change to None is no change."""
    identity = Identity.load(path)
    given = {name: value for name, value in changes.items() if value is not None}
    return identity, Settings().changed(identity.settings).changed(given)


class Agent(Shell[PersonNode | ProviderNode]):
    """A person's agent or a provider, as the identity says. It runs inside `async with`."""

    def __init__(
        self,
        identity: Identity,
        settings: Settings | None = None,
        *,
        tag: str | None = None,
        classifier: Classifier | None = None,
        transport: Transport | None = None,
    ) -> None:
        chosen, certificate = settings or Settings().changed(identity.settings), identity.certificate
        if certificate.role is Role.OBSERVER:
            raise InputError(f"{certificate.name!r} is an observer, which only listens. Use `ospace watch`.")

        def make(random: Random, now: float) -> PersonNode | ProviderNode:
            judge = classifier or make_classifier(chosen.groups)
            if certificate.role is Role.PROVIDER:
                return ProviderNode(identity, chosen, random, now, judge)
            return PersonNode(identity, chosen, random, now, judge if chosen.node.from_poses else None)

        super().__init__(identity, chosen, make, transport)
        self._readers: dict[asyncio.Event, deque[View]] = {}
        self._situation: View | None = None
        if tag is not None:
            self.claim(tag)
        self._publish()

    @classmethod
    def from_file(
        cls,
        path: AnyPath,
        *,
        tag: str | None = None,
        classifier: Classifier | None = None,
        transport: Transport | None = None,
        **settings: Any,
    ) -> Self:
        """Other keywords are settings, such as `interface="127.0.0.1"`."""
        return cls(*load(path, settings), tag=tag, classifier=classifier, transport=transport)

    def observe(self, observation: Observation | None = None, /, **fields: Any) -> None:
        """Say what one line of the feed would: `observe(x=1.0, y=2.5)`. `x=None` withdraws a pose."""
        if observation is None:
            observation = Observation(**fields, withdrawn="x" in fields and fields["x"] is None)
        self.node.observe(checked(observation), self.now())
        self._schedule()

    def claim(self, tag: str | None) -> None:
        """Say which id in the source, or which provider's track, is this person."""
        if not isinstance(self.node, PersonNode):
            raise InputError(f"{self.name!r} is a provider, and is nobody's track. Leave out --tag.")
        self.node.tag = tag if tag is None else check_id(tag)

    async def follow(self, source: str, layout: Layout | None = None) -> None:
        """Observe a source until it ends: `-`, `mqtt://host/topic`, `kinect`, or a recording."""
        await follow_source(self, source, layout or Layout())

    @property
    def situation(self) -> View:
        """The person's situation now."""
        if self._situation is None:
            raise InputError(f"{self.name!r} is a provider, which is in no situation.")
        return self._situation

    async def situations(self) -> AsyncGenerator[View]:
        """The situation now, and then each change, until the agent stops."""
        news, backlog = asyncio.Event(), deque([self.situation], maxlen=MAX_BACKLOG)
        self._readers[news] = backlog
        try:
            while backlog or self.running:
                if backlog:
                    yield backlog.popleft()
                else:
                    news.clear()
                    await news.wait()
            await self.wait()
        finally:
            del self._readers[news]

    def _publish(self) -> None:
        views: list[View] = []
        while isinstance(self.node, PersonNode) and self.node.changes:
            view = self.node.changes.popleft()
            gestures = tuple(replace(each, t=self.unix(each.t)) for each in view.gestures)
            self._situation = replace(
                view, t=self.unix(view.t), since=self.unix(view.since or 0.0), gestures=gestures
            )
            views.append(self._situation)
        if views or not self.running:
            for news, backlog in self._readers.items():
                backlog.extend(views)
                news.set()


class Observer(Shell[ObserverNode]):
    """Sees the whole site. It runs inside `async with`."""

    def __init__(
        self, identity: Identity, settings: Settings | None = None, *, transport: Transport | None = None
    ) -> None:
        chosen, certificate = settings or Settings().changed(identity.settings), identity.certificate
        if certificate.role is not Role.OBSERVER:
            raise InputError(
                f"{certificate.name!r} is a {certificate.role}, and watching needs an identity of its own. "
                "Make one: ospace site enroll DIR desk --role observer"
            )
        super().__init__(
            identity, chosen, lambda random, now: ObserverNode(identity, chosen, random, now), transport
        )

    @classmethod
    def from_file(cls, path: AnyPath, *, transport: Transport | None = None, **settings: Any) -> Self:
        return cls(*load(path, settings), transport=transport)

    def picture(self) -> Picture:
        """The site now, in Unix time."""
        seen = self.node.picture(self.now())

        def dated(gestures: tuple[Gesture, ...]) -> tuple[Gesture, ...]:
            return tuple(replace(each, t=self.unix(each.t)) for each in gestures)

        def timed(situation: Situation) -> Situation:
            return replace(situation, since=self.unix(situation.since), gestures=dated(situation.gestures))

        devices = tuple(replace(each, last_heard=self.unix(each.last_heard)) for each in seen.devices)
        situations = tuple(map(timed, seen.situations))
        return replace(
            seen, t=self.unix(seen.t), situations=situations, devices=devices, gestures=dated(seen.gestures)
        )

    async def pictures(self, every: float = 0.25) -> AsyncGenerator[Picture]:
        """A picture every so many seconds, until the observer stops."""
        while self.running:
            yield self.picture()
            await asyncio.sleep(every)
        await self.wait()

    def explain(self, a: str, b: str) -> list[Testimony]:
        """Whose opinions put two people together or apart."""
        return self.node.explain(a, b)
