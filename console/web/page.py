"""Puts a page's markup, style and scripts together as one document that may load nothing else."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Literal, NamedTuple
from urllib.parse import quote

SCRIPTS = {
    "live": ("dom", "camera", "floor", "timeline", "live"),
    "report": ("dom", "camera", "floor", "timeline", "replay", "charts", "report"),
}
"""The scripts of a page are joined in this order, and share one scope."""


class Page(NamedTuple):
    html: str
    policy: str
    """Its content security policy: only this very script and style count, so no name can become one."""


def page(name: Literal["live", "report"], title: str, data: str = "") -> Page:
    style, script = _asset("page.css"), "\n".join(_asset(f"{each}.js") for each in SCRIPTS[name])
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; img-src data:; "
        f"connect-src '{'self' if name == 'live' else 'none'}'; base-uri 'none'; form-action 'none'"
    )
    html = Template(_asset("page.html")).substitute(
        name=name,
        title=escape(title),
        icon=f"data:image/svg+xml,{quote(_asset('icon.svg'))}",
        body=_asset(f"{name}.html"),
        data=escape(data),
        policy=policy,
        style=style,
        script=script,
    )
    return Page(html, policy)


def _asset(name: str) -> str:
    return files(__name__.rpartition(".")[0]).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
