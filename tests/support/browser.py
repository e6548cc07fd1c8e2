"""A real Chromium, as fixtures. A test fails if its page logs an error, opens a dialog or loads from afar."""

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
PHONE = {"width": 360, "height": 740}
PAINTED = """(canvas, colour) => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const found = [];
  for (let at = 0; at < pixels.length; at += 4) {
    if (pixels[at + 3] > 50 && colour.every((part, index) => Math.abs(pixels[at + index] - part) < 6)) {
      found.push([(at / 4) % canvas.width, Math.floor(at / 4 / canvas.width)]);
    }
  }
  const mean = axis => found.reduce((sum, point) => sum + point[axis], 0) / found.length;
  return found.length > 30 ? { x: mean(0), y: mean(1) } : null;
}"""
BLUE = [0x00, 0x72, 0xB2]


@pytest.fixture(scope="module")
def chromium(program):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def tab(chromium):
    tab, faults = chromium.new_page(viewport={"width": 1280, "height": 800}, timezone_id="UTC"), []

    def logged(message):
        # The browser itself logs each connection that a stopped server breaks or refuses.
        if message.type == "error" and "net::ERR_" not in message.text:
            faults.append(message.text)

    tab.on("console", logged)
    tab.on("pageerror", faults.append)
    tab.on("dialog", faults.append)
    tab.on("request", lambda it: it.url.startswith(("file:", "http://127.0.0.1:")) or faults.append(it.url))
    yield tab
    tab.close()
    assert not faults, faults


def painted(tab, where, colour=BLUE):
    """The middle of what a canvas shows in this colour, if anything."""
    return tab.locator(f"{where} canvas").evaluate(PAINTED, colour)


def fits_a_phone(tab):
    tab.set_viewport_size(PHONE)
    return tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
