"""All of an agent's settings in one frozen object. Every name is unique, so `--set` needs no section."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field, structs

from ..consensus.rules import Positive, Rules, Seconds
from ..perception.depth.settings import DepthSettings
from ..perception.groups.settings import GroupSettings
from ..records.errors import InputError
from ..transport.settings import NetworkSettings


class NodeSettings(Struct, frozen=True, kw_only=True):
    range: Positive = 10.0
    """Metres within which a stranger matters. Higher costs a signature check for each neighbour."""
    observation_life: Seconds = 10.0
    """How long an observation counts. Higher suits a slow source, and keeps ghosts longer."""
    from_poses: bool = True
    """Turn this off when all opinions should come from the feed, and poses only say who is in range."""
    share_pose: bool = True
    """Turn this off when the device's sensor works in a frame of its own."""
    pose_error: Positive = 0.2
    """Metres by which peers' predictions may be off before a pose is sent early. Higher saves messages."""
    pose_turn: Positive = 0.35
    """The same for turning, in radians."""
    perceive_gap: Seconds = 0.2
    """The shortest time between two looks at the scene. Higher saves CPU, and reacts later."""
    reaction: Annotated[float, Meta(ge=0, le=1)] = 0.02
    """How long news is gathered before acting on it. Higher saves CPU and messages, and settles later."""
    share_relations: bool = False
    """Relations are guesses about private life, so they stay on the device unless the site asks for them."""
    share_accusations: bool = False
    """The same for punching, kicking and pushing."""
    relations_model: str | None = None
    gestures_model: str | None = None
    """Files from `ospace train`, in place of the shipped models."""
    speed: Positive = 1.0
    """How fast the agent's clock runs. Only a testbed changes it."""


class Settings(Struct, frozen=True, kw_only=True):
    node: NodeSettings = field(default_factory=NodeSettings)
    rules: Rules = field(default_factory=Rules)
    groups: GroupSettings = field(default_factory=GroupSettings)
    depth: DepthSettings = field(default_factory=DepthSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with some set by name. Text is converted. `trust.NAME` sets one entry of a table."""
        settings = self
        for name, value in changes.items():
            key, _, entry = name.partition(".")
            home = next(
                (each for each in self.__struct_fields__ if key in getattr(self, each).__struct_fields__),
                None,
            )
            if home is None:
                from difflib import get_close_matches

                close = "".join(f" Did you mean {each}?" for each in get_close_matches(key, self.flat(), n=1))
                raise InputError(f"There is no setting {key!r}.{close} docs/settings.md lists them all.")
            section: Struct = getattr(settings, home)
            fields = structs.asdict(section)
            table = isinstance(fields[key], dict)
            if (entry and not table) or (table and not entry and not isinstance(value, dict)):
                raise InputError(f"Cannot set {name}. Write {key}{'.NAME' * table}=VALUE.")
            fields[key] = {**fields[key], entry: value} if entry else value
            try:
                settings = structs.replace(
                    settings, **{home: msgspec.convert(fields, type(section), strict=False)}
                )
            except msgspec.ValidationError as error:
                cause = str(error).split(" - at ")[0].rstrip(".")
                raise InputError(f"Cannot set {name} to {value!r}: {cause}.") from error
        return settings

    def flat(self) -> dict[str, Any]:
        return {
            name: value
            for section in structs.astuple(self)
            for name, value in structs.asdict(section).items()
        }
