"""The inverted view and the table of functions."""
import re

from support.flame_page import Page
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode, named, simple

STACKS = simple({"leaf a main": 20, "leaf b main": 30, "b b main": 40, "main": 10})


def at(line):
    return (Location(None, 0, (Frame("scan", "scan", "src/scan.c", 500, line, 0),)),)


# Most samples pass through line 515, which only calls.
LINES = encode([Row(at(512) + named("main"), (17, 1)), Row(at(513) + named("main"), (8, 1)),
                Row(named("copy") + at(515) + named("main"), (75, 1))])


def test_the_inverted_view_starts_from_the_leaves(browser):
    page = Page(browser, STACKS)
    page.find("invert").click()
    assert page.hover(0.1, 1)[:2] == ["leaf", "50 samples (50.00%)"]
    assert page.hover(0.4, 2)[:2] == ["a", "20 samples (20.00%)"]
    assert page.hover(0.7, 3)[:2] == ["main", "40 samples (40.00%)"]


def test_an_inverted_leaf_gives_the_line_with_most_self_time(browser):
    page = Page(browser, LINES)
    assert page.hover(0.5, 2)[2] == "src/scan.c:515"
    for is_zoomed in False, True:
        if is_zoomed:
            page.press("i")
            page.click(0.5, 2)
        page.press("i")
        assert page.hover(0.9, 1) == ["scan", "25 samples (25.00%)", "src/scan.c:512"]
        assert page.hover(0.3, 2) == ["scan", "75 samples (75.00%)", "src/scan.c:515"]


def test_inverting_keeps_the_zoom(browser):
    page = Page(browser, STACKS)
    page.click(0.5, 2)
    assert page.press("i") == "all under b"
    assert page.hover(0.9, 1)[:2] == ["leaf", "30 samples (30.00%)"]
    assert page.press("i") == "b" and "a" not in page.labels()


def test_a_flat_profile_is_labelled_from_edge_to_edge(browser):
    counts = [300] * 10 + [20] * 300 + [1] * 6000
    page = Page(browser, simple({f"f{n:04} main": count for n, count in enumerate(counts)}), "#view=inverted")
    labels = page.labels()
    assert labels[1:11] == [f"f{n:04}" for n in range(10)]
    groups = [re.match(r"([\d,]+) narrow", label) for label in labels[11:]]
    assert sum(int(group[1].replace(",", "")) for group in groups if group) == 6300
    assert "narrow" in page.hover(0.99, 1)[0]
    page.click(0.21, 1)
    assert page.labels()[1:4] == ["f0010", "f0011", "f0012"]


def test_the_table_sorts_and_leads_to_the_graph(browser):
    page = Page(browser, LINES)
    page.press("f")
    assert page.table() == [["75", "75.00%", "75", "75.00%", "copy", "a.go:2 (100%)", ""],
                            ["25", "25.00%", "100", "100.00%", "scan", "scan.c:512 (68%), 513 (32%)", ""],
                            ["0", "0.00%", "100", "100.00%", "main", "", ""]]
    for column, names in ("total", "main scan copy"), ("total", "copy scan main"), ("name", "copy main scan"):
        page.find(f"sort-{column}").click()
        assert [row[4] for row in page.table()] == names.split()
    page.search("sc")
    browser.find_element("css selector", "#rows button").click()
    assert page.text("name") == "scan"


def test_recursion_counts_once_in_a_total(browser):
    assert ["40", "40.00%", "70", "70.00%", "b"] in [row[:5] for row in Page(browser, STACKS, "#view=table").table()]
