"""No input gives a page of more than 5 MB, and folding changes no total."""
import random
import re
from collections import Counter

import pytest

from support.flame_page import Page, write_page
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode, named

Keys = pytest.importorskip("selenium.webdriver").Keys

LIMIT = 5_000_000


def count_in(text):
    return int(re.search(r"[\d,]+", text)[0].replace(",", ""))


@pytest.fixture(scope="module")
def bushy():
    """Stacks of 40 inlined chains, nearly all different: a million nodes in each direction."""
    chance = random.Random(1)
    chains = [[f"f{chain:02}_{step:02}" for step in range(20)] for chain in range(40)]
    locations = [Location(None, 0, tuple(Frame(name, name, "a.c", 1, 2, 0) for name in chain)) for chain in chains]
    stacks = [(chance.choices(range(40), k=12), chance.randrange(1, 9)) for _ in range(5000)]
    profile = encode([Row(tuple(locations[n] for n in stack), (count, 1)) for stack, count in stacks])
    return profile, stacks


def test_what_is_folded_says_so_and_totals_stay_exact(browser, bushy):
    profile, stacks = bushy
    path = write_page(profile)
    assert path.stat().st_size <= LIMIT
    page, total = Page(browser, path), sum(count for _, count in stacks)
    assert count_in(page.text("figures")) == total
    roots = Counter()
    for stack, count in stacks:
        roots[f"f{stack[-1]:02}_19"] += count
    name = page.press(Keys.DOWN)
    assert count_in(page.text("figures")) == roots[name] == max(roots.values())

    def weight_of(*chains):
        return sum(count for stack, count in stacks if set(stack) & set(chains))

    assert count_in(page.search("f07_03")) == count_in(page.search("f07_")) == weight_of(7)
    least, most = map(float, re.findall(r"([\d.]+)%", page.search("f1")))
    assert least <= round(100 * weight_of(*range(10, 20)) / total, 2) <= most
    page.search("f07_00")
    page.press("f")
    (row,) = page.table()
    assert count_in(row[0]) == sum(count for stack, count in stacks if stack[0] == 7)
    assert count_in(row[2]) == weight_of(7)


def test_functions_beyond_the_room_are_folded(browser):
    names = [f"f{n:04}_" + "x" * 3000 for n in range(2000)]
    path = write_page(encode([Row(named(name, "main"), (1, 1)) for name in names]))
    assert path.stat().st_size <= LIMIT
    page = Page(browser, path)
    assert page.hover(0.5, 1)[1].startswith("2,000 samples")
    name, figures, explanation = page.hover(0.99, 2)
    assert name == "folded" and "too small" in explanation
    page.press("f")
    assert count_in(figures) == count_in(page.text("unlisted")) == 2001 - count_in(page.text("show-more"))


def test_the_deepest_stacks_and_longest_names_open(browser):
    chain = Location(None, 0, named("f")[0].frames * 16)
    path = write_page(encode([Row((chain,) * 65536, (1, 1)), Row(named("g" * 3_000_000), (1, 1))]))
    assert path.stat().st_size <= LIMIT
    page = Page(browser, path)
    assert page.hover(0.2, 5)[:2] == ["f", "1 sample (50.00%), self 0 samples (0.00%)"]
