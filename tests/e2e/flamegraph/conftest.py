"""Each test of the page runs in both browsers. A worker starts each of them once."""
import pytest

from support.browser import open_browser, open_firefox


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    with open_firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    driver = request.getfixturevalue(request.param)
    yield driver
    if request.param == "chromium":
        assert [entry for entry in driver.get_log("browser") if entry["level"] == "SEVERE"] == []
    driver.get("about:blank")
