"""A broker's URL. Its password is kept out of everything that is shown."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from ..records.errors import InputError

PASSWORD_VARIABLE = "OSPACE_BROKER_PASSWORD"
SOURCE_PASSWORD_VARIABLE = "OSPACE_SOURCE_PASSWORD"
PORTS = {"mqtt": 1883, "mqtts": 8883}

# Not urlsplit: a topic may end in #, and people do not escape the # or / in a password.
_URL = re.compile(
    r"(?P<scheme>mqtts?)://(?:(?P<user>[^:/]*)(?::(?!\d+/)(?P<password>.*))?@)?"
    r"(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?(?:/(?P<topic>.*))?",
    re.IGNORECASE | re.ASCII,
)
_PASSWORD = re.compile(r"(\w+://[^:/]*:).+@", re.DOTALL)


class Address(NamedTuple):
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = None
    topic: str = ""

    @classmethod
    def parse(cls, url: str, password_variable: str = PASSWORD_VARIABLE) -> "Address":
        found = _URL.fullmatch(url)
        port = int(found["port"] or PORTS[found["scheme"].lower()]) if found else 0
        if not found or not 0 < port < 65_536:
            raise InputError(
                f"{without_password(url)!r} is not a broker's URL. Give mqtt://host or mqtts://user@host:8883."
            )
        user = unquote(found["user"]) if found["user"] else None
        password = unquote(found["password"]) if found["password"] else os.environ.get(password_variable)
        tls = found["scheme"].lower() == "mqtts"
        return cls(
            found["host"].strip("[]"), port, tls, user, password if user else None, found["topic"] or ""
        )

    def __repr__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def is_url(source: str) -> bool:
    return source.lower().startswith(("mqtt://", "mqtts://"))


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1***@", text)
