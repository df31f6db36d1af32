"""A case for each row of the table in src/session/advice.c."""
import re
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, perf_record
from support.binaries import recording_of, symbol_addresses
from support.etl import APP, app_trace, etl2pprof
from support.perf_data import KERNEL_TEXT, PID, Recording

PROGRAM = """
__attribute__((noipa)) static void leaf(void) { for (volatile int i = 0; i < 100000000; i++) {} }
int main(void) { leaf(); return 0; }
"""
JIT = """
#include <string.h>
#include <sys/mman.h>
int main(void)
{
    static const unsigned char countdown[] = {0xb9, 0, 0, 0, 0x10, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
    void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((void (*)(void))memcpy(code, countdown, sizeof countdown))();
    return 0;
}
"""
CODE = 0x7f0000000000


def advice(result, symptom):
    found = [text for text in result.report["warnings"] if re.match(rf"\d+% of the samples {symptom}", text)]
    assert len(found) <= 1
    return found[0] if found else ""


def stored(result):
    Path("stored.pprof").write_bytes(result.output)
    return fixup("stored.pprof")


def one_sample(path=None, lost=0):
    recording = Recording()
    if path:
        recording.mmap(path, CODE, 0x1000)
    if lost:
        recording.lost(lost)
    recording.sample(CODE + 1)
    return recording


def test_a_good_recording_gets_none():
    app = compile_c("app", PROGRAM, "-O0")
    result = convert(perf_record("perf.data", app, "-g", event="cpu-clock:u", frequency=10000))
    assert result.profile.total() > 100 and not advice(result, "")


@pytest.mark.parametrize("good, expected", [(9, "10% of the samples lie in no mapping"), (10, "")])
def test_a_tenth_is_enough(good, expected):
    recording = one_sample()
    recording.mmap("/missing/app", 0x1000, 0x1000)
    for _ in range(good):
        recording.sample(0x1001)
    assert advice(convert(recording), "lie in").partition(";")[0] == expected


def test_unnamed_for_lack_of_a_file():
    recording = one_sample("/missing/app")
    assert "most in /missing/app; the warning about that module" in advice(convert(recording), "have no function")
    assert not advice(convert(recording, "--no-symbolize"), "have no function")


@pytest.mark.parametrize("flag, remedy", [("-g0", "unstripped copy"), ("-g", "in assembly")])
def test_unnamed_outside_every_symbol(flag, remedy):
    app = compile_c("app", 'int main(void) { return 0; } __asm__(".text; .fill 64, 1, 0x90");', "-O0", flag,
                    "-fno-toplevel-reorder")
    result = convert(recording_of(app, [symbol_addresses(app)["main"] + 40]))
    assert remedy in advice(result, "have no function")


def test_unnamed_in_the_kernel():
    recording = Recording()
    recording.kernel()
    recording.sample(KERNEL_TEXT + 1)
    Path("kallsyms").write_text(f"{KERNEL_TEXT:x} T _text\n{KERNEL_TEXT + 1:x} D data\n")
    assert "name its debug file" in advice(convert(recording, "--kallsyms", "kallsyms"), "have no function")


def test_anonymous_code():
    result = convert(perf_record("perf.data", compile_c("app", JIT, "-O0"), "-g"))
    for switch in ("-XX:+DumpPerfMapAtExit", "--perf-basic-prof", "-X perf"):
        assert switch in advice(result, "are in anonymous")
    assert "only the recording can name them" in advice(stored(result), "are in anonymous")


def test_anonymous_code_despite_a_perf_map():
    recording = one_sample("//anon")
    recording.sample(CODE + 0x101)
    Path(f"perf-{PID}.map").write_text(f"{CODE + 0x100:x} 10 known\n")
    text = advice(convert(recording.write("perf.data")), "are in anonymous")
    assert "does not cover" in text and "--perf-basic-prof" not in text


def test_no_mapping():
    assert "larger -m" in advice(convert(one_sample(lost=5)), "lie in no mapping")
    result = convert(one_sample())
    assert "/proc/PID/maps" in advice(result, "lie in no mapping")
    assert "list of mappings" in advice(stored(result), "lie in no mapping")


def test_no_mapping_on_windows():
    trace = app_trace()
    trace.sample(0x1234)
    assert "-start DotNET" in advice(etl2pprof(trace), "lie in no mapping")
    trace.events_lost = 3
    assert "more buffers" in advice(etl2pprof(trace), "lie in no mapping")


def test_no_caller():
    source = """
        __attribute__((noipa)) void leaf(void) { for (volatile int i = 0; i < 1000000; i++) {} }
        void (*volatile target)(void) = leaf;
        __attribute__((noipa)) void one(void) { target(); target(); }
        __attribute__((noipa)) void other(void) { target(); target(); }
        void (*volatile callers[])(void) = {one, other};
        int main(void) { for (int i = 0; i < 100; i++) callers[i % 2](); return 0; }"""
    app = compile_c("app", source, "-O2", "-momit-leaf-frame-pointer", "-fno-optimize-sibling-calls")
    assert "--call-graph dwarf" in advice(convert(perf_record("fp.data", app, "-g")), "lack their caller")
    assert not advice(convert(perf_record("dwarf.data", app, "--call-graph", "dwarf")), "lack their caller")


def test_no_stack_was_asked_for():
    result = convert(perf_record("perf.data", compile_c("app", PROGRAM, "-O0")))
    assert "`perf record -g`" in advice(result, "have no stack")
    assert "record again with call stacks" in advice(stored(result), "have no stack")


def test_no_stack_despite_call_chains():
    text = advice(convert(one_sample("/missing/app")), "have no stack")
    assert "--call-graph dwarf" in text and "record -g" not in text
    recording = one_sample("/missing/app")
    recording.sample(CODE + 1, [CODE + 9])
    assert "could not walk" in advice(stored(convert(recording)), "have no stack")


def test_no_stack_despite_dumps():
    app = compile_c("app", PROGRAM, "-O2", "-fomit-frame-pointer")
    data = perf_record("perf.data", app, "--call-graph", "dwarf")
    app.unlink()
    text = advice(convert(data), "have no stack")
    assert "could not be unwound" in text and "record with" not in text


def test_no_stack_on_windows():
    trace = app_trace()
    trace.sample(APP + 1)
    assert "-stackwalk" in advice(etl2pprof(trace), "have no stack")
    trace.sample(APP + 1, [APP + 0x20])
    text = advice(etl2pprof(trace), "have no stack")
    assert "could not walk" in text and "-stackwalk" not in text


def test_a_compilers_user_hears_only_of_the_program():
    app, other = compile_c("app", PROGRAM, "-O0"), compile_c("other", JIT, "-O0")
    data = perf_record("perf.data", ["sh", "-c", f"{app}; {other}; {other}; {other}"], "-g", "--buildid-mmap")
    assert advice(convert(data), "are in anonymous")
    assert not advice(convert(data, "--format", "llvm", "--binary", app), "are in anonymous")


@pytest.mark.parametrize("flag, remedy", [("-g0", "build it with -g"),
                                          ("-gline-tables-only", "add -fdebug-info-for-profiling")])
def test_debug_information_is_advised_only_where_there_is_none(flag, remedy):
    app = compile_c("app", PROGRAM, "-O0", flag, "-w", compiler="clang")
    error = convert(perf_record("perf.data", app, "-g"), "--format", "llvm", status=1).report["error"]
    assert error.endswith(remedy)
