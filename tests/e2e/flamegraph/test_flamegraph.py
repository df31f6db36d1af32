"""Moving about in the page, and what it says of a box."""
from pathlib import Path

import pytest

from support import run
from support.flame_page import ROW_HEIGHT, Page, write_page
from support.pprof import Frame, Location, Mapping
from support.pprof_writer import Row, encode, named, simple

Keys = pytest.importorskip("selenium.webdriver").Keys

STACKS = simple({"leaf a main": 20, "leaf b main": 30, "b b main": 40, "main": 10})
DEEP = encode([Row(named(*(f"f{n}" for n in range(120, 0, -1))), (1, 10))])
ARGUMENTS = ", ".join(["std::basic_string<char, std::char_traits<char>, std::allocator<char> >"] * 30)


def place(path, start, *names, line=12):
    frames = tuple(Frame(name, name, "f.c", 1, line, 0) for name in names)
    return Location(Mapping(path, "", start, start + 4096, 0, True, True, True, True), start + line, frames)


def test_a_click_zooms_and_the_button_resets(browser):
    page = Page(browser, STACKS)
    assert page.hover(0.5, 2)[:2] == ["b", "70 samples (70.00%), self 0 samples (0.00%)"]
    page.click(0.1, 2)
    assert page.hover(0.95, 3)[:2] == ["leaf", "20 samples (20.00%), self 20 samples (20.00%)"]
    page.find("reset").click()
    assert page.hover(0.95, 3) == []


def test_keyboard(browser):
    page = Page(browser, STACKS)
    assert [page.press(key) for key in (Keys.DOWN, Keys.DOWN, Keys.LEFT, Keys.ENTER, Keys.RIGHT, Keys.UP)] == [
        "main", "b", "a", "a", "a", "main"]
    assert page.press(Keys.ESCAPE, "i", Keys.DOWN) == "leaf"


def test_a_tap_selects_and_a_second_zooms(browser):
    page = Page(browser, STACKS)
    page.click(0.1, 2, "touch")
    page.wait_until(lambda: page.text("name") == "a")
    assert page.text("figures").startswith("20 samples") and "b" in page.labels()
    page.click(0.15, 2, "touch")
    page.wait_until(lambda: page.labels() == ["all", "main", "a", "leaf"])


def test_kinds_of_frame_are_told_apart(browser):
    kernel = place("[kernel.kallsyms]", 0xffffffff81000000, "f")
    page = Page(browser, encode([Row((kernel, place("/missing/app", 4096, "f", "f", line=line)), (count, 1))
                                 for line, count in ((5, 1), (6, 3), (7, 2))]))
    assert [page.hover(0.5, depth)[2:] for depth in (1, 2, 3)] == [
        ["f.c:6", "/missing/app"], ["f.c:6", "/missing/app · inlined"], ["f.c:12", "[kernel.kallsyms] · kernel"]]
    colors = {page.color(0.9, depth) for depth in (1, 2, 3)}
    assert len(colors) == 3
    page.search("f")
    assert page.color(0.9, 1) not in colors


def test_names_are_shortened_around_their_own(browser):
    names = {
        f"void std::vector<{ARGUMENTS}>::_M_insert<int>(int const&) const": "std::vector<…>::_M_insert<…>(…) const",
        f"std::map<{ARGUMENTS * 9}>::at": "std::map<…>::at",
        "std::ostream& std::operator<< <char>(std::ostream&, char)": "std::operator<< <…>(…)",
        "(anonymous namespace)::less<int>::operator()(int, int)": "(anonymous namespace)::less<…>::operator()(…)",
        "Box<int>::operator->": "Box<…>::operator->",
        "Box<int>::operator unsigned long()": "Box<…>::operator unsigned long()",
        "main::{lambda(int)#1}::operator()": "main::{lambda(…)#1}::operator()",
        "example.com/a/b.(*Tree[go.shape.struct { x/y.z int }]).Put.func1": "b.(*Tree[…]).Put.func1",
        "<alloc::vec::Vec<T, A> as core::ops::Drop>::drop": "<alloc::vec::Vec<…> as core::ops::Drop>::drop",
        "[hal.dll]": "[hal.dll]",
    }
    assert Page(browser, encode([Row(named(*reversed(names)), (1, 10))])).labels()[1:] == list(names.values())


def test_a_narrow_box_keeps_the_own_name_and_the_figures_have_their_own_room(browser):
    names = [f"std::__detail::_Executor<{ARGUMENTS}>::step{n:02}" for n in range(12)]
    page = Page(browser, encode([Row(named(name), (1, 10)) for name in names]))
    assert page.labels()[1:] == [f"step{n:02}" for n in range(12)]
    assert page.press(Keys.DOWN) == "std::__detail::_Executor<…>::step00"
    assert (page.text("figures"), page.text("line")) == ("1 sample (8.33%), self 1 sample (8.33%)", "a.go:2")
    assert not page.is_cut("name") and not page.is_cut("numbers")
    assert names[0] in page.find("more").get_attribute("textContent")


def test_back_and_forward_go_through_the_zooms(browser):
    page = Page(browser, STACKS)
    page.click(0.5, 2)
    page.click(0.9, 3)
    for move, name in (browser.back, "b"), (browser.back, "all"), (browser.forward, "b"):
        move()
        page.wait_until(lambda: page.text("name") == name)


def test_the_address_holds_the_view(browser):
    def view(shown):
        return shown.labels(), shown.find("search").get_attribute("value"), shown.text("matched"), shown.color(0.9, 1)

    page = Page(browser, STACKS)
    light = page.color(0.5, 0)
    page.click(0.5, 2)
    page.press("i", Keys.DOWN, Keys.ENTER, "t")
    page.search("mai")
    before, address = view(page), "#" + browser.current_url.split("#")[1]
    assert before[0] == ["all under b", "b", "b", "main"] and page.color(0.5, 0) != light
    browser.refresh()
    assert view(page) == before
    assert view(Page(browser, Path("out.html").resolve(), address)) == before
    other = Page(browser, simple({"x y z": 1, "y z": 2}), address)
    assert other.labels()[0] == "all", "the zoom of one profile means nothing in another"


def test_a_deep_zoom_shows_the_callees(browser):
    page = Page(browser, DEEP)
    assert page.press(*[Keys.DOWN] * 60) == "f60" and "f62" not in page.labels()
    page.press(Keys.ENTER)
    assert page.labels()[:12] == [f"f{n}" for n in range(58, 70)]


def test_the_tooltip_follows_scrolling(browser):
    page = Page(browser, DEEP)
    assert page.hover(0.5, 3)[0] == "f3"
    browser.execute_script("arguments[0].scrollTop = arguments[1]", page.find("scroller"), 10 * ROW_HEIGHT)
    page.wait_until(lambda: page.text("tooltip").startswith("f13\n"))


def test_the_tooltip_has_whole_lines(browser):
    page = Page(browser, encode([Row(named(f"List<{ARGUMENTS}>::sort"), (1, 10))]))
    assert page.hover(0.99, 1)[:3] == ["List<…>::sort", "1 sample (100.00%), self 1 sample (100.00%)", "a.go:2"]
    heights = [part.rect["height"] for part in browser.find_elements("css selector", "#tooltip div")]
    assert heights[-1] == pytest.approx(4 * heights[0], abs=2) and not page.is_cut("tooltip")


def test_the_title_says_which_profile_it_is(browser):
    Page(browser, encode([Row((place("/missing/server", 4096, "f"),), (7, 1))], time_nanos=86400 * 10**9))
    assert browser.title == "server · 7 samples · 1970-01-02 00:00 UTC · Flame graph"
    Page(browser, STACKS)
    assert browser.title == "leaf · 100 samples · Flame graph"


def test_hostile_names_stay_text(browser):
    names = ["</script><script>document.title='x'</script>", "<!--", "<script>", "<img src=x>", "&lt;\"\\é", "@DATA@"]
    page = Page(browser, encode([Row(named(*reversed(names)), (1, 10))]))
    for depth, name in enumerate(names, 1):
        assert name in page.hover(0.5, depth)
    page.press("f")
    assert len(page.table()) == len(names) and not browser.find_elements("css selector", "img, table script")
    assert browser.title == "@DATA@ · 1 sample · Flame graph"


def test_negative_values_are_refused():
    Path("in.pprof").write_bytes(simple({"f": -1}))
    assert "negative values" in run("in.pprof", "--format", "flamegraph", command="pprof-fixup", status=1).stderr


def test_an_address_that_was_edited_still_opens(browser):
    path = write_page(STACKS)
    Page(browser, path).click(0.5, 2)
    address = "#" + browser.current_url.split("#")[1].replace("zoom=", "view=x&sort=y&within=-1&zoom=99")
    assert Page(browser, path, address).labels()[:2] == ["all", "main"]
