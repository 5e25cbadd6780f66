"""The built site, served below a path as a host such as GitHub Pages would, and a real browser."""

import os
import shutil
import threading
from pathlib import Path

import pytest
from planting import ROOT, run
from playwright.sync_api import sync_playwright

from tensor_recipes.errors import skips_fail
from tensor_recipes.publishing.server import open_server

SCREENS = {"wide": {"width": 1300, "height": 900}, "phone": {"width": 360, "height": 740}}
IN_FIREFOX = os.environ.get("TENSOR_RECIPES_BROWSER") == "firefox"
# Playwright drives an ordinary Firefox by WebDriver BiDi. There it cannot grant the clipboard,
# and waits in vain for a page that Back takes from memory.
FIREFOX = {
    "channel": "moz-firefox",
    "firefox_user_prefs": {
        "dom.events.testing.asyncClipboard": True,
        "browser.sessionhistory.max_total_viewers": 0,
    },
}


def missing(what):
    (pytest.fail if skips_fail() else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """`make test` has just built the site; otherwise it is built here."""
    if built := os.environ.get("TENSOR_RECIPES_SITE"):
        return Path(built).resolve()
    out = tmp_path_factory.mktemp("site")
    done = run("build", "--out", out, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture(scope="session")
def chinese(site):
    """The Chinese edition's folder."""
    return site / "zh"


@pytest.fixture(scope="session")
def address(site, tmp_path_factory):
    host = tmp_path_factory.mktemp("host")
    (host / "some").mkdir()
    (host / "some/path").symlink_to(site)
    with open_server(host, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some/path/"
        server.shutdown()


@pytest.fixture(scope="session")
def npm():
    if not shutil.which("npm"):
        missing("npm")


@pytest.fixture(scope="module")
def browser():
    chromium = ("chromium", "chromium-browser", "google-chrome")
    names = ("firefox", "firefox-esr") if IN_FIREFOX else chromium
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        missing(f"{names[0].title()} on PATH")
    with sync_playwright() as playwright:
        kind, options = (playwright.firefox, FIREFOX) if IN_FIREFOX else (playwright.chromium, {})
        yield kind.launch(executable_path=program, **options)


@pytest.fixture(scope="module")
def open_tab(browser, address):
    """Opens tabs that record every error, and every request for anything outside the site."""

    def open_one(screen="wide", theme="light"):
        context = browser.new_context(
            base_url=address,
            viewport=SCREENS[screen],
            color_scheme=theme,
            permissions=None if IN_FIREFOX else ["clipboard-read", "clipboard-write"],
        )
        context.set_default_timeout(90_000)
        tab = context.new_page()
        tab.faults = faults = []
        tab.on("pageerror", lambda error: faults.append((tab.url, str(error))))
        tab.on("console", lambda log: log.type == "error" and faults.append((tab.url, log.text)))
        own = (address, "data:", "blob:")
        context.on("request", lambda r: r.url.startswith(own) or faults.append((tab.url, r.url)))
        return tab

    return open_one


@pytest.fixture
def tab(open_tab):
    opened = open_tab()
    yield opened
    opened.context.close()
    assert opened.faults == []
