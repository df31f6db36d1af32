"""Searching the page."""
from pathlib import Path

from support import corpus, run
from support.flame_page import Page
from support.pprof_writer import Row, encode, named, simple

STACKS = simple({"leaf a main": 20, "leaf b main": 30, "b b main": 40, "main": 10})


def test_text_is_text_and_a_sample_counts_once(browser):
    page = Page(browser, STACKS)
    for query, count in ("LEAF", 50), ("b", 70), ("^b$", 0), ("[ab]", 0), ("(", 0), ("all", 0):
        assert page.search(query) == f"Matched {count} samples ({count}.00%)"


def test_a_name_is_found_as_it_is_shown(browser):
    page = Page(browser, simple({"List<int>::sort main": 1, "main": 3}))
    assert page.search("List<…>::sort") == page.search("List<int>") == "Matched 1 sample (25.00%)"


def test_a_module_of_a_windows_trace(browser):
    run(corpus("etl", "net.4.5.2.x64.etl.zip"), "--format", "flamegraph", "-o", "out.html", command="etl2pprof")
    assert Page(browser, Path("out.html").resolve()).search("[hal.dll]") == "Matched 314 samples (4.97%)"


def test_patterns_on_request(browser):
    page = Page(browser, STACKS)
    page.find("regex").click()
    assert page.search("^(A|b)$") == "Matched 90 samples (90.00%)"
    assert page.search("(").startswith("Invalid pattern: ")


def test_a_pattern_that_never_ends_does_not_stall_the_page(browser):
    page = Page(browser, simple({"a" * 60 + "!": 1, "b": 1}), "#regex=1")
    assert page.search("^(a|a?)+$") == "This pattern takes too long"
    assert page.search("^b") == "Matched 1 sample (50.00%)"


def test_narrow_matches_are_marked_and_stepped_through(browser):
    stacks = {"left": 100000, "right": 100000, "third": 100000, "needle1 x left": 2, "needle2 y right": 1}
    page = Page(browser, encode([Row(named(*stack.split()), (count, 1)) for stack, count in stacks.items()]))

    def marks():
        return [page.color(fraction, 1, down=16) != page.color(fraction, 1) for fraction in (0.3, 0.6, 0.9)]

    assert marks() == [False, False, False]
    page.search("needle")
    assert marks() == [True, True, False]
    for name in "needle1", "needle2", "needle1":
        assert page.press("n") == name and name in page.labels()
    page.find("previous").click()
    assert (page.text("name"), page.text("position")) == ("needle2", "2 of 2")
