"""The files and folders that options name: outputs, --symfs, and those that match nothing."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import build_id, compile_c, convert, perf_record, tool
from support.commands import fixup, run
from support.tools import BUILD, need

PROGRAM = """__attribute__((noinline)) void leaf(void) { for (volatile int i = 0; i < 50000000; i++) {} }
int main(void) { leaf(); }
"""


def record(*flags):
    os.mkdir("bin")
    app = Path("bin/app").absolute()
    compile_c(app, PROGRAM, *flags)
    return app, perf_record("perf.data", app, "-g")


def move(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    os.symlink(target, path)


def has_lines(result):
    return any(frame.function == "leaf" and frame.line for row in result.profile.samples for frame in row.frames)


def in_namespace(script):
    if subprocess.run([need("unshare"), "-Urm", "true"], capture_output=True, check=False).returncode:
        pytest.skip("user namespaces are not allowed")
    tool("unshare", "-Urm", "sh", "-ec", script, BUILD / "perf2pprof")


def test_named_files_are_not_overwritten():
    app, data = record()
    Path("kallsyms").write_text("ffffffff81000000 T _text\n")
    for option, path in ("--binary", app), ("--kallsyms", Path("kallsyms")):
        before = path.read_bytes()
        link(f"alias{option}", path)
        for outputs in ["-o", path], ["-o", f"alias{option}"], ["-o", "out", "--report", path]:
            assert f"named by {option}" in run(data, option, path, *outputs, status=2).stderr
        assert path.read_bytes() == before


@pytest.mark.parametrize("setup", ["", "mount --bind in in; mount -o remount,bind,ro in;",
                                   "mount --bind in in; mount -o remount,bind,ro in; export TMPDIR=in;"])
def test_output_that_cannot_be_renamed_over(setup):
    record()
    os.mkdir("in")
    Path("in/out").touch()
    old = b"old" * 100000
    Path("host").write_bytes(old)
    start = f'{setup} mount --bind host in/out; "$0" perf.data -o in/out'
    in_namespace(f"{start} --report missing/report || test $? = 1")
    assert Path("host").read_bytes() == old
    in_namespace(f'{start}; "$0" perf.data -o plain')
    assert Path("host").read_bytes() == Path("plain").read_bytes()
    assert os.listdir("in") == ["out"]


@pytest.mark.parametrize("place", ["binary", "debug root", "cache", "debug link", "dwo", "dwp"])
def test_symfs_is_a_root(place):
    app, data = record(*(["-gsplit-dwarf", "-gdwarf-4"] if place in ("dwo", "dwp") else []))
    split, inside = f"{build_id(app)[:2]}/{build_id(app)[2:]}", f"root{app}"
    wanted, name = app, {"binary": inside, "debug root": f"root/usr/lib/debug/.build-id/{split}.debug",
                         "cache": f"root/.debug/.build-id/{split}/elf", "dwp": f"{inside}.dwp"}.get(place)
    if place == "debug link":
        wanted, name = Path("app.dbg"), f"{inside}.dbg"
        tool("objcopy", "--only-keep-debug", app, wanted)
        tool("objcopy", "--strip-debug", f"--add-gnu-debuglink={wanted}", app)
    elif place == "dwo":
        wanted, = Path.cwd().rglob("*.dwo")
        name = f"root{wanted}"
    elif place == "dwp":
        wanted = Path("package")
        tool("dwp", "-e", app, "-o", wanted)
        next(Path.cwd().rglob("*.dwo")).unlink()
    if wanted != app:
        move(app, inside)

    def symbol_source():
        result = convert(data, "--symfs", "root")
        return has_lines(result) and not result.module("app").get("problem")

    outside = Path("outside/file").absolute()
    move(wanted, outside)
    climb = "../" * 40
    for target in outside, f"{climb}{outside}", Path(name).name:
        link(name, target)
        assert not symbol_source(), target
        os.unlink(name)
    move(outside, "root/store/file")
    link("root/alias", "/store")
    for target in "/store/file", f"{climb}store/file", "/alias/../alias/file":
        link(name, target)
        assert symbol_source(), target
        os.unlink(name)


def test_options_that_match_nothing():
    app, data = record()
    os.mkdir("empty")

    def unmatched(*args, **options):
        lines = convert(data, *args, **options).stderr.splitlines()
        return [line.split(" matched nothing")[0].split()[-1] for line in lines if " matched nothing" in line]

    assert unmatched("--source-prefix", "/nowhere=x", "--source-prefix", "=y") == ["/nowhere=x"]
    assert unmatched("--symbol-path", "missing;empty;cache*new", env={"PPROF_BINARY_PATH": "gone"}) == ["missing"]
    move(app, "store/app")
    assert unmatched("--symbol-path", "empty") == ["empty"]
    assert unmatched("--symbol-path", "empty:store") == []


MANY_STACKS = """static unsigned state = 1;
#define STEP(name) __attribute__((noinline)) void name(int depth) { \\
    state = state * 1664525 + 1013904223; \\
    if (!depth) for (volatile int i = 0; i < 2000; i++) {} \\
    else if (state >> 31) left(depth - 1); else right(depth - 1); }
void left(int), right(int);
STEP(left) STEP(right)
int main(void) { for (int i = 0; i < 100000; i++) left(100); }
"""


def test_fixup_of_a_large_profile_changes_no_byte():
    app = Path("app").absolute()
    compile_c(app, MANY_STACKS, "-O0")
    first = convert(perf_record("perf.data", app, "-g", frequency=20000)).output
    once = fixup(first).output
    assert fixup(once).output == once
    assert once == first
