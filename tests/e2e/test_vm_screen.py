"""The link to a guest's screen, opened in a real browser."""

import contextlib

import pytest

from harness import refused, run, wait_until
from harness.browser import Browser
from harness.qemu import qemu_pid

# Which of red, green and blue the middle of the screen shows.
MIDDLE_COLOUR = """(() => {
  const canvas = document.querySelector('#noVNC_container canvas');
  const pixel = canvas.getContext('2d').getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data;
  return ['red', 'green', 'blue'].filter((name, index) => pixel[index] > 100).join();
})()"""


@pytest.fixture(scope="module")
def guest(shared_daemon):
    return shared_daemon.launch("desk")


def test_a_browser_shows_the_screen_and_sends_keys(guest, tmp_path):
    url = guest.daemon.api.ScreenVm(name=guest.name).url
    with contextlib.closing(Browser(url, tmp_path)) as browser:
        for colour, code in (("red", 41), ("blue", 44)):
            guest.run(f"printf '\\033[{code}m\\033[2J' > /dev/tty0")
            wait_until(lambda: browser.evaluate(MIDDLE_COLOUR) == colour, f"a {colour} screen")

        browser.evaluate("document.querySelector('#noVNC_container canvas').focus()")
        for key, code in [("Enter", "Enter"), *((c, f"Key{c.upper()}") for c in "vi"), ("Enter", "Enter")]:
            for event in ("keyDown", "keyUp"):
                browser.call("Input.dispatchKeyEvent", type=event, key=key, code=code)
        wait_until(lambda: guest.succeeds("pidof vi"), "the typed command to run")
    assert run("nsenter", "-t", qemu_pid(guest), "-n", "ss", "-Hltun").stdout == ""


def test_a_changed_link_is_refused_and_a_link_dies_with_its_machine(guest):
    daemon = guest.daemon

    def status_of(url):
        return run("curl", "-so", "/dev/null", "-w", "%{http_code}", "--cacert", daemon.ca_file, url).stdout

    daemon.api.create("vm", "brief", memory_bytes=64 << 20)
    url = daemon.api.ScreenVm(name="brief").url
    assert status_of(url) == "302"
    assert status_of(url[:-6] + ("AAAAAA" if not url.endswith("AAAAAA") else "BBBBBB")) == "403"
    daemon.api.delete("vm", "brief")
    daemon.api.create("vm", "brief", memory_bytes=64 << 20)
    assert status_of(url) == "404"
    daemon.api.delete("vm", "brief")
    with refused("NOT_FOUND"):
        daemon.api.ScreenVm(name="brief")
