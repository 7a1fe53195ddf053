"""The system's Chromium, headless."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.mosquitto import program

STAY_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", *STAY_OFFLINE]
        )
        yield browser
        browser.close()
