"""Recordings without build ids: refusing a file that cannot be the one that ran, in every step."""
import os
import shutil
import time
from pathlib import Path

import pytest

from support import compile_c, convert, fixup, tool
from support.tools import compile_go, go, perf_record

C_SOURCE = """volatile long sum;
__attribute__((noinline)) void HOT(void) { for (long i = 0; i < 60000000; i++) sum += i; }
#ifdef LARGE
void padding(void) { __asm__(".skip 300000"); }
#endif
int main(void) { HOT(); return 0; }
"""
GO_SOURCE = """package main

var sum int

//go:noinline
func NAME() {
    for i := 0; i < 100000000; i++ {
        sum += i
    }
}

//go:noinline
func outer() { EXTRA; NAME(); sum++ }

//go:noinline
func work() { outer(); sum++ }

func main() { work() }
"""


def build(path, function, *flags):
    Path(path).parent.mkdir(exist_ok=True)
    return compile_c(path, C_SOURCE, f"-DHOT={function}", "-Wl,--build-id=none", *flags)


def build_go(path, function, extra=""):
    Path(path).parent.mkdir(exist_ok=True)
    return compile_go(path, GO_SOURCE.replace("NAME", function).replace("EXTRA", extra))


def record(command, *options, name="perf.data"):
    return perf_record(name, command, "-g", *options, event="cpu-clock:u")


def rebuild(function):
    os.rename("app", "old")
    later = time.time() + 5
    os.utime(build("app", function), (later, later))


def folded(run, *args):
    return run(*args, "--format", "folded").output.decode()


@pytest.mark.parametrize("is_early", [False, True])
def test_a_rebuilt_file_is_refused_in_later_steps_and_merges(is_early):
    recording = record(build("app", "really_ran"))
    early = convert(recording, "--no-symbolize").output
    rebuild("never_ran")
    profile = early if is_early else convert(recording).output
    merged = fixup(profile, profile).output
    assert "never_ran" not in folded(fixup, merged)
    os.utime("app", (1, 1))
    assert "never_ran" not in folded(fixup, merged)
    assert "was replaced" in fixup(merged).stderr
    os.rename("old", "app")
    assert "really_ran" in folded(fixup, merged)


def test_an_earlier_step_tells_a_copy_from_a_file_overwritten_in_place():
    early = convert(record(build("app", "really_ran")), "--no-symbolize").output
    shutil.copy("app", "copy")
    shutil.copyfile(build("other", "never_ran"), "app")
    assert "never_ran" not in folded(fixup, early)
    os.rename("copy", "app")
    assert "really_ran" in folded(fixup, early)


def test_two_files_at_one_path_stay_apart_in_a_stored_profile():
    first = convert(record(build("app", "first_ran")), "--no-symbolize").output
    rebuild("second_ran")
    second = convert(record(Path("app").absolute(), name="second.data"), "--no-symbolize").output

    def named(*profiles):
        lines = folded(fixup, fixup(*profiles, "--no-symbolize").output).splitlines()
        return sum(int(line.split()[-1]) for line in lines if "second_ran" in line)
    assert named(first, second) == named(second) > 0


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-static",), ("-Wl,-z,noseparate-code",)])
def test_a_named_file_must_have_the_mapped_size(flags):
    recording = record(build("ran/app", "really_ran", *flags))
    os.rename("ran", "moved")
    assert "really_ran" in folded(convert, recording, "-b", "moved/app")
    wrong = build("wrong/app", "never_ran", "-DLARGE", *flags)
    assert "never_ran" not in folded(convert, recording, "-b", wrong)
    assert "is not the file that ran" in convert(recording, "-b", wrong).stderr


def test_programs_of_one_name_keep_their_own_names():
    billing, search = build("billing/server", "bill"), build("search/server", "seek")
    recording = record(["sh", "-c", f"{billing}; {search}"])
    stacks = folded(convert, recording, "-b", billing)
    assert ";bill " in stacks and ";seek " in stacks
    os.mkdir("moved")
    for folder in "billing", "search":
        shutil.move(folder, "moved")
    stacks = folded(convert, recording, "-b", "moved/billing/server", "-b", "moved/search/server")
    assert ";bill " in stacks and ";seek " in stacks


def test_another_go_build_is_refused_by_its_calls():
    recording = record(build_go("ran/app", "reallyRan"), "-B")
    os.rename("ran", "moved")
    wrong = build_go("wrong/app", "neverRan", "sum = sum*sum + sum>>3")
    assert "neverRan" not in folded(convert, recording, "-b", wrong)
    assert "is not the file that ran" in convert(recording, "-b", wrong).stderr
    assert "reallyRan" in folded(convert, recording, "-b", wrong, "-b", "moved/app")


def test_buildid_mmap_is_not_advised_where_it_was_used_or_cannot_help():
    said = convert(record(build_go("go/app", "work2"), "--buildid-mmap")).stderr
    assert "record with --buildid-mmap" not in said
    said = convert(record(build("app", "hot", "-static"))).stderr
    assert "-Wl,--build-id" in said and "buildid-mmap" not in said


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id",)])
def test_a_stale_debug_link_is_called_so(flags):
    app = build("app", "really_ran", *flags)
    tool("objcopy", "--only-keep-debug", app, "app.debug")
    tool("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", app)
    tool("objcopy", "--only-keep-debug", build("other", "never_ran", *flags), "app.debug")
    said = convert(record(app)).stderr
    assert "app.debug is of another build" in said and "app (" in said


def test_executable_data_does_not_refuse_the_right_file():
    source = C_SOURCE.replace("int main(void) {", """#include <sys/mman.h>
        __attribute__((aligned(4096))) char data[5 * 4096] = {1};
        int main(void) { mprotect(data, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);""")
    recording = record(compile_c("app", source, "-DHOT=really_ran", "-Wl,--build-id=none"))
    assert "really_ran" in folded(convert, recording)
    os.mkdir("copy")
    shutil.copy("app", "copy")
    os.remove("app")
    assert "really_ran" in folded(convert, recording, "--binary", "copy/app")


def test_the_same_code_with_more_debug_information_is_taken():
    recording = record(compile_c("app", C_SOURCE, "-DHOT=hot", "-Wl,--build-id=none", "-g1"))
    build("full/app", "hot")
    assert convert(recording, "--binary", "full/app").module("app")["symbol_file"].endswith("full/app")
    assert "is not the file that ran" in convert(recording, "--binary", build("other/app", "cold")).stderr


def test_copies_of_one_file_keep_their_names_when_pprof_merges_them():
    build("original", "really_ran")
    for name in ("first", "second"):
        shutil.copy("original", name)
        os.link(name, "new")
        os.rename("new", "app")
        Path(f"{name}.pprof").write_bytes(convert(record(Path("app").absolute()), "--no-symbolize").output)
    go("tool", "pprof", "-proto", "-symbolize=none", "-output=merged.pprof", "first.pprof", "second.pprof")
    assert "really_ran" in folded(fixup, "merged.pprof")


def test_a_stripped_go_program_may_be_named_by_its_unstripped_build():
    source = GO_SOURCE.replace("NAME", "hot").replace("EXTRA", "")
    os.mkdir("full")
    os.rename(compile_go("app", source), "full/app")
    recording = record(compile_go("app", source, "-ldflags=-s -w"), "--buildid-mmap")
    assert "main.hot" in convert(recording, "--pgo", "go", "--binary", "full/app").profile.strings
