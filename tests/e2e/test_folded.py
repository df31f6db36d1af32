"""--format folded."""
from collections import Counter
from pathlib import Path

from support import convert, run
from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode, named, simple
from support.tools import TESTDATA


def folded(profile):
    Path("in.pprof").write_bytes(profile)
    run("in.pprof", "--format", "folded", "-o", "out.folded", command="pprof-fixup")
    return Path("out.folded").read_text().splitlines()


def test_a_recording_has_the_stacks_of_its_pprof():
    inputs = TESTDATA / "demo/demo.data", "-b", TESTDATA / "demo/demo"
    expected = Counter()
    for sample in convert(*inputs).profile.samples:
        names = [frame[0] for location in sample.locations for frame in location.frames]
        expected[";".join(reversed(names))] += sample.values[0]
    run(*inputs, "--format", "folded", "-o", "demo.folded")
    text = Path("demo.folded").read_text()
    assert text.splitlines() == [f"{stack} {count}" for stack, count in sorted(expected.items())]
    assert ";run_demo;walk_collatz;collatz_step " in text


def test_names_are_made_safe_and_equal_lines_summed():
    rows = [Row(named("a;b", "x\ny"), (1, 10)), Row(named("a:b", "x\ry"), (2, 20)), Row((), (4, 40))]
    assert folded(encode(rows)) == ["[unknown] 4", "x?y;a:b 3"]


def test_unnamed_frames_take_their_modules_name():
    module = Mapping("/missing/libz.so", "", 0x1000, 0x2000, 0, False, False, False, False)
    rows = [Row((Location(module, address, ()), *named("main")), (2, 20)) for address in (0x1100, 0x1200)]
    assert folded(encode(rows)) == ["main;[libz.so] 4"]


def test_without_a_sample_count_the_default_column_is_used():
    profile = simple({"f main": (7, 9), "g main": (0, 1)}, ("a/bytes", "b/bytes"), default_sample_type="a")
    assert folded(profile) == ["main;f 7"]
