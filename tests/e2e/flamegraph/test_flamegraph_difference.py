"""pprof-diff --format flamegraph."""
from pathlib import Path

import pytest

from support import run
from support.flame_page import Page
from support.pprof_writer import simple

Select = pytest.importorskip("selenium.webdriver.support.ui").Select


@pytest.fixture
def page(browser):
    """By the mean of their shares, the boxes end at 0.1, 0.5, 0.55, 0.8 and 1."""
    Path("old.pprof").write_bytes(simple({"a_gone main": 200, "b_grew main": 200, "d_shrank main": 400,
                                          "e_same main": 200}))
    Path("new.pprof").write_bytes(simple({"b_grew main": 6000, "c_added main": 1000, "d_shrank main": 1000,
                                          "e_same main": 2000}))
    run("old.pprof", "new.pprof", "--format", "flamegraph", "-o", "out.html", command="pprof-diff")
    return Page(browser, Path("out.html").resolve())


def test_shares_and_their_change(page):
    assert page.browser.title.startswith("old.pprof → new.pprof")
    assert page.hover(0.3, 2)[1].startswith("20.00% → 60.00% (+40.00 points), self 20.00% → 60.00%")
    page.click(0.7, 2)
    assert page.text("figures").startswith("40.00% → 10.00% (−30.00 points)")
    assert page.search("grew") == "Matched 20.00% → 60.00% (+40.00 points)"


def test_growth_is_orange_and_shrinking_blue_and_both_have_a_sign(page):
    grew, shrank, same = (page.color(fraction, 2) for fraction in (0.49, 0.79, 0.99))
    assert grew[0] > grew[2] + 100 and shrank[2] > shrank[0] + 100 and abs(same[0] - same[2]) < 20
    assert {"b_grew  +40.00", "d_shrank  −30.00", "e_same"} <= set(page.labels())


def test_stacks_of_only_one_side(page):
    assert page.hover(0.05, 2)[1].endswith("only in the base")
    assert page.hover(0.52, 2)[1].endswith("only in the new profile")
    for widths, names in ("base", "a b d e"), ("new", "b c d e"):
        Select(page.find("widths")).select_by_value(widths)
        assert [label[0] for label in page.labels()[2:]] == names.split()


def test_the_table_starts_with_the_largest_change(page):
    page.press("f")
    assert [(row[6], *row[:3]) for row in page.table()[:3]] == [
        ("b_grew", "20.00%", "60.00%", "+40.00"), ("d_shrank", "40.00%", "10.00%", "−30.00"),
        ("a_gone", "20.00%", "0.00%", "−20.00")]
