"""The feed: JSON lines that tell an agent what its device senses."""

import math
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import IO, Any, cast

import msgspec
from msgspec import UNSET, Struct, UnsetType

from .errors import InputError
from .layout import MAX_HEIGHT_METRES, MAX_METRES, MAX_RADIANS, MAX_SECONDS, Layout
from .limits import MAX_ID_CHARACTERS, MAX_LINE_BYTES

ROOM_METRES = 50.0
FAR_METRES = 500.0
"""With no unit declared, a source that is this far from its origin, and has never been within a room of it,
is taken to count millimetres."""
MAX_JOINTS = 256


class Observation(Struct, frozen=True, kw_only=True):
    """One line of the feed, in SI units. Without an `id` it is about the agent's own person."""

    t: float | None = None
    id: str | None = None
    x: float | None = None
    y: float | None = None
    heading: float | None = None
    head_heading: float | None = None
    height: float | None = None
    distance: float | None = None
    belief: float | None = None
    disbelief: float | None = None
    joints: list[list[float | None] | None] | None = None
    """A skeleton in metres: `[x, y, z]` or `[x, y, z, confidence]` for each joint, null if it is hidden."""
    claim: str | None = None
    """The provider's track that the agent's person is from now on."""
    withdrawn: bool = False
    """The line said `"x": null`: this person's pose is no longer known."""


class _Line(Struct):
    """An observation as its source wrote it."""

    t: float | datetime | None = None
    id: str | int | None = None
    x: float | UnsetType | None = UNSET
    y: float | None = None
    heading: float | None = None
    head_heading: float | None = None
    height: float | None = None
    distance: float | None = None
    belief: float | None = None
    disbelief: float | None = None
    joints: list[list[float | None] | None] | None = None
    claim: str | int | None = None


class Feed:
    """Turns one source's lines or MQTT payloads into observations."""

    def __init__(self, layout: Layout | None = None) -> None:
        self._layout = layout = layout or Layout()
        if layout.format not in (None, "csv"):
            raise InputError(
                f"--format {layout.format} is for recordings. A feed is JSON lines: leave it out."
            )
        fields = _Line.__struct_fields__
        if unknown := sorted(layout.columns.keys() - fields):
            raise InputError(f"--columns: a feed has no {unknown[0]!r}. Choose from {', '.join(fields)}.")
        self._paths = {name: layout.columns.get(name, name) for name in fields}
        self._decode = msgspec.json.Decoder(_Line | list[_Line]).decode
        self._units = layout.units_per_metre
        self._seen_in_metres = False

    def parse(self, payload: bytes, topic: str | None = None) -> list[Observation]:
        """The observations in a line or payload. A blank line has none, nor has a tag with no fix."""
        if len(payload) > MAX_LINE_BYTES:
            raise InputError(f"The line is longer than the limit of {MAX_LINE_BYTES // 1024} KiB.")
        try:
            return [self._converted(line) for line in self._lines(payload, topic)]
        except msgspec.ValidationError as error:
            raise InputError(f"A value has the wrong type or size: {error}.") from None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            cause = "NaN and Infinity are no numbers" if re.search(rb":\s*-?(NaN|Inf)", payload) else error
            raise InputError(f"Not JSON ({cause}). Send one object on each line, in UTF-8.") from None

    def _lines(self, payload: bytes, topic: str | None) -> list[_Line]:
        if not self._layout.columns:
            try:
                found: _Line | list[_Line] = self._decode(payload)
                return found if isinstance(found, list) else [found]
            except msgspec.DecodeError:
                pass  # The general way reads it, or says why not.
        payload = payload.removeprefix(BOM_UTF8).strip(b" \t\r\n\0")
        parsed: Any = msgspec.json.decode(payload or b"[]")
        items = cast(list[Any], parsed) if isinstance(parsed, list) else [parsed]
        return [line for item in items if (line := self._line(item, topic))]

    def _line(self, item: Any, topic: str | None) -> _Line | None:
        if not isinstance(item, dict):
            raise InputError('Expected a JSON object, such as {"x": 1.0, "y": 2.5}.')
        source = cast(dict[str, Any], item)
        if topic is not None:
            source.setdefault("topic", topic.split("/"))
        fields = {
            name: value for name, path in self._paths.items() if (value := _at(source, path)) is not UNSET
        }
        # These are how Pozyx and Qorvo say that a tag has no fix.
        if "x" in self._layout.columns and (source.get("success") is False or fields.get("x") == "NaN"):
            return None
        for name in ("id", "x"):
            if name in self._layout.columns and name not in fields:
                raise InputError(f"The line has no {self._paths[name]!r}. Check --columns {name}=.")
        if isinstance(t := fields.get("t"), str):
            fields["t"] = _time(t)
        name = fields.pop("id", None)
        line = msgspec.convert(fields, _Line, strict=False)
        line.id = msgspec.convert({"id": name}, _Line).id
        return line

    def _converted(self, line: _Line) -> Observation:
        t, x, units, layout = line.t, line.x, self._units, self._layout
        if isinstance(t, datetime):
            t = t.replace(tzinfo=t.tzinfo or UTC).timestamp()
        elif t is not None and layout.fps:
            t /= layout.fps
        observation = checked(
            Observation(
                t=t,
                id=None if line.id is None else str(line.id).strip(),
                x=None if x is None or x is UNSET else x / units,
                y=None if x is None else line.y and line.y / units,
                heading=self._radians(line.heading),
                head_heading=self._radians(line.head_heading),
                height=line.height and line.height / units,
                distance=line.distance and line.distance / units,
                belief=line.belief,
                disbelief=line.disbelief,
                joints=line.joints and [joint and _scaled(joint, units) for joint in line.joints],
                claim=None if line.claim is None else str(line.claim),
                withdrawn=x is None,
            )
        )
        if layout.unit is None:
            self._check_metres(observation)
        return observation

    def _check_metres(self, o: Observation) -> None:
        far = max(abs(o.x or 0), abs(o.y or 0), o.distance or 0)
        if o.joints:
            far = max([far, *(abs(value or 0) for joint in o.joints if joint for value in joint[:3])])
        if 0 < far < ROOM_METRES:
            self._seen_in_metres = True
        elif far >= FAR_METRES and not self._seen_in_metres:
            raise InputError(f"A length of {far:g} looks like millimetres. Add --unit mm, cm or m.")
        if o.height is not None and o.height > MAX_HEIGHT_METRES:
            raise InputError(f"A height of {o.height:g} is not metres. Add --unit mm or cm.")

    def _radians(self, angle: float | None) -> float | None:
        if angle is None or self._layout.angles is None or not abs(angle) < MAX_METRES:
            return angle
        factor, offset = self._layout.to_radians
        return math.remainder(angle * factor + offset, math.tau)


def checked(observation: Observation) -> Observation:
    """The same observation, if it says something and every value is possible."""
    o = observation
    try:
        for name in (o.id, o.claim):
            if name is not None:
                check_id(name)
        if o.t is not None and not abs(o.t) < MAX_SECONDS:
            raise InputError(f"t is {o.t:g}, which is not seconds. For milliseconds, add --fps 1000.")
        if (o.x is None) != (o.y is None):
            raise InputError("A position needs both x and y.")
        for name, length in (("x", o.x), ("y", o.y), ("height", o.height), ("distance", o.distance)):
            if length is not None and not (-MAX_METRES if name in "xy" else 0) <= length <= MAX_METRES:
                raise InputError(f"{name} cannot be {length:g} m.")
        for angle in (o.heading, o.head_heading):
            if angle is not None and not abs(angle) <= MAX_RADIANS:
                raise InputError(f"A heading of {angle:g} is not radians. Add --angles degrees or compass.")
        if o.belief is not None or o.disbelief is not None:
            belief, disbelief = o.belief or 0.0, o.disbelief or 0.0
            if not (belief >= 0 and disbelief >= 0 and belief + disbelief <= 1 + 1e-6):
                raise InputError("belief and disbelief must be 0 or more, and add up to at most 1.")
        if o.joints:
            _check_joints(o.joints)
    except (TypeError, AttributeError, OverflowError):
        raise InputError(
            "id must be text, joints lists of numbers, and every other value a number."
        ) from None
    if o.distance is not None or o.belief is not None or o.disbelief is not None:
        if o.id is None:
            raise InputError("A distance or an opinion needs the id of the other person.")
    elif o.x is None and not (o.joints or o.withdrawn or o.claim):
        raise InputError("The line has no x and y, distance, belief or joints. Name yours with --columns.")
    return o


def check_id(text: str) -> str:
    """The same text, if it can name a person."""
    if not 0 < len(text) <= MAX_ID_CHARACTERS:
        raise InputError(f"An id has 1 to {MAX_ID_CHARACTERS} characters, and this has {len(text)}.")
    if text != text.strip() or (not text.isprintable() and any(map(_is_control, text))):
        raise InputError(f"The id {text!r} holds a control character, or a space at one end. Remove it.")
    return text


def lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number. One too long is cut, and `Feed.parse` refuses it."""
    for number in count(1):
        line = rest = stream.readline(MAX_LINE_BYTES + 2)
        if not line:
            return
        if len(line) > MAX_LINE_BYTES or line.strip():
            yield number, line.removesuffix(b"\n").removesuffix(b"\r")
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_LINE_BYTES)


def _is_control(character: str) -> bool:
    """Whether it could end a line, drive a terminal, reorder the text around it, or fail to encode as XML."""
    code = ord(character)
    blocks = ((0, 0x1F), (0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069), (0xD800, 0xDFFF), (0xFFFE, 0xFFFF))
    return any(first <= code <= last for first, last in blocks)


def _at(source: dict[str, Any], path: str) -> Any:
    if path in source or "." not in path:
        return source.get(path, UNSET)
    value: Any = source
    try:
        for step in path.split("."):
            value = cast(Any, value[int(step)] if isinstance(value, list) else value[step])
    except (LookupError, TypeError, ValueError):
        return UNSET
    return value


def _time(text: str) -> float | datetime:
    try:
        return datetime.fromisoformat(text) if text[4:5] == "-" else float(text)
    except ValueError:
        raise InputError(f"t is {text[:40]!r}. Give seconds, or a time like 2026-03-01T12:00:00Z.") from None


def _scaled(joint: list[float | None], units: float) -> list[float | None]:
    return joint if units == 1 else [value and value / units for value in joint[:3]] + joint[3:]


def _check_joints(joints: list[list[float | None] | None]) -> None:
    if len(joints) > MAX_JOINTS:
        raise InputError(f"A skeleton has at most {MAX_JOINTS} joints, and this has {len(joints)}.")
    for joint in joints:
        if joint is not None and (
            len(joint) not in (3, 4) or not all(value is None or abs(value) <= MAX_METRES for value in joint)
        ):
            raise InputError("A joint is [x, y, z] or [x, y, z, confidence] in finite numbers, or null.")
