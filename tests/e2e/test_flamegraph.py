"""--format flamegraph, driven in headless Chromium."""
from pathlib import Path

import pytest

from support import run
from support.browser import open_browser
from support.pprof import Frame, Location, Mapping
from support.pprof_writer import Row, encode, named, simple

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.common.keys.Keys

ROW_HEIGHT = 19
STACKS = simple({"leaf a main": 20, "leaf b main": 30, "b b main": 40, "main": 10})


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


def write_page(profile, **options):
    Path("in.pprof").write_bytes(profile)
    return run("in.pprof", "--format", "flamegraph", "-o", "out.html", command="pprof-fixup", **options)


class Page:
    def __init__(self, browser, profile):
        write_page(profile)
        self.browser = browser
        browser.get(Path("out.html").resolve().as_uri())

    def text(self, name):
        return self.browser.find_element("id", name).text

    def hover(self, fraction, depth):
        """The tooltip's lines, at a fraction of the graph's width."""
        area = self.browser.find_element("id", "graph").rect
        actions = webdriver.ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(area["x"] + fraction * area["width"],
                                                            area["y"] + (depth + 0.5) * ROW_HEIGHT)
        actions.perform()
        return self.text("tooltip").splitlines()

    def press(self, *keys):
        """Gives the selected frame's name."""
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        return self.text("status").split(" · ")[0]

    def color(self, depth):
        return tuple(self.browser.execute_script(
            "return [...canvas.getContext('2d').getImageData(canvas.width - 9, arguments[0], 1, 1).data]",
            depth * ROW_HEIGHT + 9))


def test_a_click_zooms_and_the_button_resets(browser):
    page = Page(browser, STACKS)
    assert page.hover(0.5, 2)[:2] == ["b", "70 samples (70.00%), self 0 samples (0.00%)"]
    assert page.hover(0.1, 2)[0] == "a"
    webdriver.ActionChains(browser).click().perform()
    assert page.hover(0.95, 3)[:2] == ["leaf", "20 samples (20.00%), self 20 samples (20.00%)"]
    browser.find_element("id", "reset").click()
    assert page.hover(0.95, 3) == []


@pytest.mark.parametrize("query, count", [("LEAF", 50), ("^b$", 70), ("^(a|b)$", 90), ("(", 0), ("all", 0)])
def test_search_counts_each_sample_once(browser, query, count):
    page = Page(browser, STACKS)
    page.press("/", query)
    assert page.text("matched") == f"Matched {count} samples ({count}.00%)"


def test_inverted_view_starts_from_the_leaves(browser):
    page = Page(browser, STACKS)
    browser.find_element("id", "invert").click()
    assert page.hover(0.1, 1)[:2] == ["leaf", "50 samples (50.00%)"]
    assert page.hover(0.4, 2)[:2] == ["a", "20 samples (20.00%)"]
    assert page.hover(0.7, 3)[:2] == ["main", "40 samples (40.00%)"]


def test_keyboard(browser):
    page = Page(browser, STACKS)
    assert [page.press(key) for key in (Keys.DOWN, Keys.DOWN, Keys.LEFT, Keys.ENTER, Keys.RIGHT, Keys.UP)] == [
        "main", "b", "a", "a", "a", "main"]
    assert page.press(Keys.ESCAPE, "i", Keys.DOWN) == "leaf"
    before = page.color(1)
    page.press("t")
    assert page.color(1) != before


def test_kinds_of_frame_are_told_apart(browser):
    def place(path, start, *names, line=12):
        frames = tuple(Frame(name, name, "f.c", 1, line, 0) for name in names)
        return Location(Mapping(path, "", start, start + 4096, 0, True, True, True, True), start + line, frames)

    kernel = place("[kernel.kallsyms]", 0xffffffff81000000, "f")
    page = Page(browser, encode([Row((kernel, place("/missing/app", 4096, "f", "f", line=line)), (count, 1))
                                 for line, count in ((5, 1), (6, 3), (7, 2))]))
    assert [page.hover(0.5, depth)[2:] for depth in (1, 2, 3)] == [
        ["f.c:6", "/missing/app"], ["f.c:6", "/missing/app · inlined"], ["f.c:12", "[kernel.kallsyms] · kernel"]]
    colors = {page.color(depth) for depth in (1, 2, 3)}
    assert len(colors) == 3
    page.press("/", "f")
    assert page.color(1) not in colors


def test_hostile_names_stay_text(browser):
    names = ["</script><script>document.title='x'</script>", "<!--", "<script>", "<img src=x>", "&lt;\"\\é", "@DATA@"]
    page = Page(browser, encode([Row(named(*reversed(names)), (1, 10))]))
    assert [page.hover(0.5, depth + 1)[0] for depth in range(len(names))] == names
    assert browser.title == "Flame graph"
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_negative_values_are_refused():
    assert "negative values" in write_page(simple({"f": -1}), status=1).stderr
