"""pprof-diff on made-up profiles, whose shares are known."""
import html
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from support import BUILD, TESTDATA, Profile, go_pprof, need, run, tool
from support.pprof import Frame, Location
from support.pprof_writer import Row, encode, simple


def diff(base, new, *args, **options):
    """An input may be the bytes of a file."""
    paths = []
    for name, content in ("base.pprof", base), ("new.pprof", new):
        paths.append(name if isinstance(content, bytes) else content)
        if isinstance(content, bytes):
            Path(name).write_bytes(content)
    result = run(*paths, "--report", "diff.json", *args, command="pprof-diff", **options)
    if result.status != 2:
        result.report = json.loads(Path("diff.json").read_bytes())
        assert (result.report["error"] is None) == (result.status == 0)
    return result


def frame(name, line=2, start=1, file="a.go"):
    return Frame(name, name, file, start, line, 0)


def profile(*stacks):
    """From (count, location, ...), leaf first, where a location is a list of frames."""
    return encode([Row(tuple(Location(None, 0, tuple(frames)) for frames in stack), (count, 10 * count))
                   for count, *stack in stacks])


BASE = simple({"f main": 1000, "g main": 6000, "h g main": 3000})
NEW = simple({"f main": 5000, "g main": 9040, "h g main": 5960})


def test_the_report_has_shares_the_largest_change_first():
    report = diff(BASE, NEW).report
    assert report["schema"] == 1 and report["overlap"] == {"functions": 0.85, "calls": 0.85}
    assert [(c["name"], c["base"], c["new"], c["significant"]) for c in report["changes"]] == [
        ("f", 0.1, 0.25, True), ("g", 0.6, 0.452, True), ("h", 0.3, 0.298, False)]
    assert {c["name"]: (c["base"], c["new"]) for c in report["total_changes"]}["g"] == (0.9, 0.75)
    assert (report["base"]["samples"], report["new"]["samples"]) == (10000, 20000)


def test_text_marks_noise():
    lines = [line.split() for line in diff(BASE, NEW).stdout.decode().splitlines()]
    assert ["10.00%", "25.00%", "+15.00", "f"] in lines and ["30.00%", "29.80%", "-0.20", "(noise)", "h"] in lines
    assert "Overlap: 85.0% of functions, 85.0% of calls".split() in lines


def test_recursion_counts_once_in_a_total():
    report = diff(simple({"f f f main": 1, "main": 1}), BASE).report
    assert {c["name"]: c["base"] for c in report["total_changes"]}["f"] == 0.5


@pytest.mark.parametrize("gate, status", [("--min-overlap=85", 0), ("--min-overlap=85.1", 3), ("--max-growth=15", 0),
                                          ("--max-growth=12", 3)])
def test_a_failed_gate_still_writes_the_comparison(gate, status):
    result = diff(BASE, NEW, gate, "-o", "out.txt", status=status)
    assert "+15.00" in Path("out.txt").read_text() and (gate.split("=")[0] in result.stderr) == bool(status)


def test_a_gate_on_an_input_names_it():
    assert "base.pprof" in diff(BASE, NEW, "--min-samples", 15000, status=3).stderr


def test_few_samples_prove_nothing_however_they_are_weighed():
    few = [simple({"f main": (a, a * 10**9), "g main": (10 - a, (10 - a) * 10**9)}) for a in (2, 6)]
    assert not any(c["significant"] for c in diff(*few, "--max-growth", 0).report["changes"])


def test_the_period_tells_the_samples_of_a_profile_without_counts():
    def timed(samples):
        return [simple({"f": (a * samples * 1000,), "g": ((10 - a) * samples * 1000,)}, ["cpu/nanoseconds"],
                       period=1000) for a in (2, 6)]
    assert [diff(*timed(samples)).report["changes"][0]["significant"] for samples in (1, 100)] == [False, True]


def test_chance_alone_is_seldom_significant():
    chance, weights = random.Random(1), [1 / rank for rank in range(1, 201)]

    def drawn():
        return simple(Counter(chance.choices([f"f{i}" for i in range(200)], weights, k=3000)))
    assert sum(any(c["significant"] for c in diff(drawn(), drawn()).report["changes"]) for _ in range(20)) <= 2


def test_a_moved_call_differs_for_the_compiler_but_a_moved_function_does_not():
    def at(line, start):
        return profile((100, [frame("main.f")], [frame("main.main", line, start)]))
    assert diff(at(5, 1), at(15, 11)).report["overlap"] == {"functions": 1, "calls": 1}
    assert diff(at(5, 1), at(8, 1), "--min-overlap", 90).report["overlap"] == {"functions": 1, "calls": 0}
    assert "calls" in diff(at(5, 1), at(8, 1), "--min-overlap", 90, "--pgo", "go", status=3).stderr
    assert diff(at(5, 1), at(0, 1)).report["overlap"]["calls"] == 1


def test_inlining_changes_nothing():
    f, g, main = frame("f"), frame("g"), frame("main")
    report = diff(profile((7, [f], [g], [main]), (3, [g], [main])), profile((7, [f, g, main]), (3, [g, main]))).report
    assert report["overlap"] == {"functions": 1, "calls": 1}
    assert all(c["base"] == c["new"] for c in report["total_changes"])


@pytest.mark.parametrize("plain, inlined", [
    ("main.mk.func1", "main.main.mk.func3"), ("main.(*T).M.func1.2", "main.run.(*T).M.func4.1"),
    ("main.sum-range1", "main.main.sum-range2"),
    ("slices.Values[go.shape.[]int].func1", "main.sum.Values[go.shape.[]int].func2")])
@pytest.mark.parametrize("moved_by", [0, 3])
def test_a_closure_keeps_its_name(plain, inlined, moved_by):
    report = diff(profile((1, [frame(plain, 11, 10)])), profile((1, [frame(inlined, 11, 10 + moved_by)]))).report
    assert [c["name"] for c in report["changes"]] == [plain] and report["overlap"] == {"functions": 1, "calls": None}


def test_closures_of_one_parent_stay_apart():
    def both(first, second, parent):
        return profile((first, [frame(f"{parent}.func1", 11, 10)]), (second, [frame(f"{parent}.func2", 21, 20)]))
    assert diff(both(9, 1, "main.mk"), both(1, 9, "main.main.mk")).report["overlap"]["functions"] == 0.2


def closures(*rows):
    return profile(*((count, [frame(f"main.{name}", start + 1, start)]) for name, start, count in rows))


@pytest.mark.parametrize("base, new, overlap", [
    pytest.param([("f.func1", 8, 9), ("f.func2", 12, 1)], [("f.func1", 12, 1), ("f.func2", 16, 9)], 0.2, id="shifted"),
    pytest.param([("f.g.func3", 8, 9), ("f.g.func4", 12, 1)], [("f.g.func2", 8, 9), ("f.g.func3", 12, 1)], 1,
                 id="renumbered"),
    pytest.param([("f.func1", 8, 1)], [("f.func2", 12, 1)], 0, id="siblings"),
    pytest.param([("f.func1", 8, 5), ("f.func2", 12, 5)],
                 [("f.func1", 4, 2), ("f.func4", 8, 4), ("f.func5", 12, 4)], 0.8, id="name taken")])
def test_a_closure_is_not_taken_for_its_sibling(base, new, overlap):
    assert diff(closures(*base), closures(*new)).report["overlap"]["functions"] == pytest.approx(overlap)


@pytest.mark.parametrize("name, clone, overlap", [("f", "f.constprop.0", 1), ("f", "f.cold", 1), ("f", "f.colder", 0),
                                                  ("g(int)", "g(int) [clone .isra.0]", 1)])
def test_a_clone_is_its_function(name, clone, overlap):
    assert diff(*(profile((1, [frame(n, file="")])) for n in (name, clone))).report["overlap"]["functions"] == overlap


HOSTILE = ["a|b", "a\\|b", "`x`", "<img src=x>", "[a](http://b.example)", "*x* _y_ ~~z~~", "&amp;", "@name #1", "a``b`"]


def test_names_stay_text_in_markdown():
    base = profile(*((1, [frame(name)]) for name in HOSTILE))
    page = tool(need("cmark-gfm"), "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough",
                input=diff(base, profile((1, [frame("line\nbreak\x1b")])), "--format", "markdown").stdout.decode())
    assert set(map(html.unescape, re.findall(r"<td><code>(.*)</code></td>", page))) == {*HOSTILE, "line?break?"}
    assert set(re.findall(r"<(\w+)", page)) <= set("p strong ul li code table thead tbody tr th td".split())


def test_markdown_fits_in_a_comment():
    base, new = (profile(*((500, [frame(f"{side}{i}{'é' * 3000}end")]) for i in range(100))) for side in "ab")
    text = diff(base, new, "--format", "markdown").stdout.decode()
    assert len(text) < 65536 and "éend`" in text


def test_control_characters_do_not_reach_the_terminal():
    assert b"\x1b" not in diff(BASE, profile((1, [frame("a\x1b[2J")]))).stdout


@pytest.mark.parametrize("options", [[], ["--normalize"]])
def test_the_pprof_is_what_diff_base_shows(options):
    diff(BASE, NEW, "--format", "pprof", "-o", "diff.pprof", *options)
    ours = go_pprof("diff.pprof", "-top")
    if options:  # pprof's own -normalize scales the other way
        assert Profile.load("diff.pprof").total() == 0 and re.search(r"15\.00% .* f\n", ours)
    else:
        theirs = go_pprof("new.pprof", "-top", f"-diff_base={Path('base.pprof').resolve()}")
        assert ours[ours.index("Showing"):] == theirs[theirs.index("Showing"):]


def test_a_recording_equals_its_profile():
    recording, binary = TESTDATA / "demo/demo.data", TESTDATA / "demo/demo"
    result = diff(run(recording, "-b", binary).stdout, recording, "-b", binary)
    assert result.report["overlap"] == {"functions": 1, "calls": 1} and "no change" in result.stdout.decode()


def test_an_option_is_unused_only_if_neither_input_used_it():
    recording, binary = TESTDATA / "demo/demo.data", TESTDATA / "demo/demo"
    for inputs in (BASE, recording), (recording, BASE):
        assert "--binary" not in diff(*inputs, "-b", binary).stderr
    neither = diff(recording, recording, "-b", binary, "-b", BUILD / "nm-pdb")
    assert neither.stderr.count("matches no sampled module") == 1


def test_profiles_without_names_are_not_called_alike():
    unnamed = encode([Row((Location(None, 0x1000, ()),), (1, 10))])
    assert "base.pprof: no sample is in a named function" in diff(unnamed, unnamed, status=1).stderr


def test_other_measures_are_warned_of():
    heap = simple({"f main": (8,)}, ["alloc_space/bytes"], period_type="space/bytes")
    assert "shares of CPU time are compared with shares of alloc_space" in diff(BASE, heap).stderr
    assert "cannot subtract" in diff(BASE, heap, "--format", "pprof", "-o", "out", status=1).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("bad, cause", [(simple({"f": (1, -10)}), "negative"), (simple({"f": (1, 0)}), "no stack has"),
                                        (b"junk", ""), ("missing.pprof", "missing.pprof")], ids=range(4))
def test_a_bad_input_is_named(bad, cause):
    result = diff(BASE, bad, status=1)
    assert cause in result.stderr and (isinstance(bad, str) or "new.pprof" in result.stderr)
    assert result.report["overlap"]["functions"] is None and not result.stdout


def test_a_folder_and_standard_input():
    Path("week").mkdir()
    Path("week/1").write_bytes(BASE)
    Path("week/2").write_bytes(BASE)
    result = run("week", "-", "--report", "-", command="pprof-diff", stdin=NEW)
    assert json.loads(result.stdout)["base"]["samples"] == 20000


@pytest.mark.parametrize("args", [["a"], ["a", "b", "c"], ["-", "-"], ["a", "b", "--format", "llvm"],
                                  ["a", "b", "--list", "modules"], ["a", "b", "--normalize"], ["a", "b", "-o", "a"]])
def test_wrong_usage(args):
    Path("a").write_bytes(BASE)
    run(*args, command="pprof-diff", status=2)
    assert Path("a").read_bytes() == BASE
