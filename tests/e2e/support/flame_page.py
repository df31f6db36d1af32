"""Uses a flame graph's page in a browser, as a user would."""
import re
from pathlib import Path

import pytest

from .browser import wait_for
from .commands import run

ROW_HEIGHT = 19

# Notes what the page writes on its canvas, which cannot be read back. Each redrawing starts with scale().
_WATCH_LABELS = """
    const methods = CanvasRenderingContext2D.prototype, {fillText, scale} = methods;
    methods.scale = function (...args) { this.canvas.dataset.labels = ""; scale.apply(this, args); };
    methods.fillText = function (...args) {
        this.canvas.dataset.labels += args[0] + "\\n";
        fillText.apply(this, args);
    };
    document.getElementById("scroller").dispatchEvent(new Event("scroll"));
    Object.assign(methods, {fillText, scale});
    return document.getElementById("graph").dataset.labels;
"""


def write_page(profile, name="out.html", **options):
    Path("in.pprof").write_bytes(profile)
    run("in.pprof", "--format", "flamegraph", "-o", name, command="pprof-fixup", **options)
    return Path(name).resolve()


def samples_in_flamegraph(data):
    """The sum of the functions' self weights."""
    digits = re.search(rb'<script id="data"[^>]*>(.*)', data).group(1)
    take = iter([sum((digit - 63) % 32 << 5 * place for place, digit in enumerate(number))
                 for number in re.findall(rb"[_-~]*[?-^]", digits)][3:]).__next__
    total = 0
    while take():
        _module, _file, self_weight, _total, _caller, _from_caller, lines = (take() for _ in range(7))
        total += self_weight
        for _ in range(lines):
            if take() % 2:
                take()  # the line's file
            take()
    return total


class Page:
    def __init__(self, browser, source, address=""):
        """`source` is a pprof profile, or the path of a page."""
        self.browser, self.webdriver = browser, pytest.importorskip("selenium.webdriver")
        browser.get("about:blank")
        browser.get((source if isinstance(source, Path) else write_page(source)).as_uri() + address)

    def find(self, name):
        return self.browser.find_element("id", name)

    def text(self, name):
        return self.find(name).text

    def wait_until(self, condition):
        return wait_for(self.browser, condition)

    def point(self, fraction, depth):
        """In the window, at a fraction of the graph's width and a row of those in sight."""
        area = self.find("graph").rect
        return int(area["x"] + fraction * area["width"]), int(area["y"] + (depth + 0.5) * ROW_HEIGHT)

    def hover(self, fraction, depth):
        """The tooltip's lines."""
        actions = self.webdriver.ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*self.point(fraction, depth))
        actions.perform()
        return self.text("tooltip").splitlines()

    def click(self, fraction, depth, kind="mouse"):
        parts = self.webdriver.common.actions
        actions = parts.action_builder.ActionBuilder(self.browser, parts.pointer_input.PointerInput(kind, kind),
                                                     duration=0)
        actions.pointer_action.move_to_location(*self.point(fraction, depth)).pointer_down().pointer_up()
        actions.perform()

    def press(self, *keys):
        """Gives the selected box's name."""
        self.webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        return self.text("name")

    def search(self, query):
        """Gives what the page says of the matches."""
        keys = self.webdriver.Keys
        self.press("/", keys.ESCAPE, "/", query, keys.ENTER)
        return self.wait_until(lambda: self.text("matched"))

    def labels(self):
        """Those in sight, row by row."""
        return self.browser.execute_script(_WATCH_LABELS).splitlines()

    def color(self, fraction, depth, down=9):
        return tuple(self.browser.execute_script("""
            const canvas = document.getElementById("graph");
            return [...canvas.getContext("2d").getImageData(canvas.width * arguments[0], arguments[1], 1, 1).data];
        """, fraction, depth * ROW_HEIGHT + down))

    def table(self):
        return self.browser.execute_script("""
            return [...document.querySelectorAll("#rows tr")].map(row => [...row.cells].map(cell => cell.textContent));
        """)

    def is_cut(self, name):
        """Whether part of an element's text is out of sight."""
        return self.browser.execute_script("""
            const shown = document.getElementById(arguments[0]), area = shown.getBoundingClientRect();
            return area.right > innerWidth || area.bottom > innerHeight || shown.scrollHeight > shown.clientHeight + 1;
        """, name)
