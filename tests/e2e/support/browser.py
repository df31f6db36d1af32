"""Headless Chromium and Firefox, driven by Selenium."""
import os
import shutil

import pytest

from .tools import HANG_SECONDS, need

_FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
          "--disable-component-update --disable-sync --window-size=1200,700").split()


def open_browser(folder):
    """Chromium. `folder` holds the browser's own files. Use the result in a `with`."""
    webdriver = pytest.importorskip("selenium.webdriver")
    need("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*_FLAGS, f"--user-data-dir={folder}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=webdriver.chrome.service.Service(shutil.which("chromedriver")), options=options)


def open_firefox(folder):
    """As open_browser. Debian has no geckodriver, so scripts/test fetches conda-forge's."""
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = need("firefox-esr")
    for flag in ("--headless", "--width=1200", "--height=700", "--profile", str(folder)):
        options.add_argument(flag)
    # Firefox writes to the home folder even when it is given a profile.
    service = webdriver.firefox.service.Service(need("geckodriver"), env={**os.environ, "HOME": str(folder)})
    return webdriver.Firefox(service=service, options=options)


def wait_for(browser, find):
    """The first true result of `find`."""
    waiting = pytest.importorskip("selenium.webdriver.support.ui").WebDriverWait
    return waiting(browser, HANG_SECONDS, poll_frequency=0.05).until(lambda _: find())
