"""Symbols that come out of archives, and libraries that were mapped from inside one."""
import os
import shutil
from pathlib import Path

import pytest

from support import Recording, build_id, compile_c, convert, fixup, perf_record, run, tool
from support.binaries import symbol_addresses
from support.containers import aligned_zip, compressed, pack, tar_of
from support.perf_data import KERNEL_TEXT, PID
from support.windows import CPP_SOURCE, clang_dll
from test_elsewhere import PROGRAM, home, program, sample_in_leaf, share_of_known_stack
from test_etl_symbols import CPP_CHAIN, outcome, sampled
from test_kernel import ID, KALLSYMS, kernel_recording

APK = "/data/app/demo/base.apk"
BASE = 0x7000000000

# Loads a library as Android does: each segment straight from the zip file.
LOADER = r"""
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
int main(int argc, char **argv) {
    int file = open(argv[1], O_RDONLY);
    for (int i = 2; i < argc; i += 2) {
        long start = atol(argv[i]);
        Elf64_Ehdr *elf = mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE, file, start);
        Elf64_Phdr *p = (Elf64_Phdr *)((char *)elf + elf->e_phoff);
        for (int n = elf->e_phnum; n--; p++)
            if (p->p_type == PT_LOAD)
                mmap((char *)elf + (p->p_vaddr & ~4095L), p->p_filesz + (p->p_vaddr & 4095),
                     PROT_READ | (p->p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, file,
                     start + (p->p_offset & ~4095L));
        ((void (*)(void))((char *)elf + atol(argv[i + 1])))();
    }
}
"""


def saved(name, data):
    Path(name).write_bytes(data)
    return name


@pytest.mark.linux_only("runs perf")
def test_perf_archives_tarball_as_it_is():
    data = perf_record("perf.data", program(), "-g", cache=True, env=home())
    tool("perf", "archive", data, env=home())
    os.remove("app")
    shutil.rmtree("home")
    tarball = "perf.data.tar.bz2"
    assert share_of_known_stack(convert(data)) == 0
    for args in ([data, "--symbol-path", tarball], [data, "-b", tarball], [data, tarball],
                 [pack("tar.bz2", "perf.data", tarball)]):
        result = convert(*args)
        assert share_of_known_stack(result) >= 0.9
        assert f"{tarball}/" in result.module("app")["symbol_file"] and "topprof-" not in str(result.report)


@pytest.mark.parametrize("kind", ["tar.xz", "zip", "7z"])
@pytest.mark.parametrize("has_id", [True, False])
def test_a_binary_and_its_debug_file(kind, has_id):
    os.makedirs("all/bin")
    app = program("all/bin/app")
    recording = sample_in_leaf(app, "/missing/app", **({"build_id": build_id(app)} if has_id else {}))
    tool("objcopy", "--only-keep-debug", app, "debug")
    saved("all/anything.zst", compressed("zst", Path("debug").read_bytes()))
    tool("strip", app)
    os.remove("all/bin/app.c")
    symbols = pack(kind, "all", stem="symbols")
    recording.write("all/perf.data")
    for result in (convert(recording, "--symbol-path", symbols), convert(pack(kind, "all"))):
        assert [(frame.function, frame.line) for frame in result.profile.samples[0].frames] == [("leaf", 1)]
        assert result.module("app")["match"] == ("verified" if has_id else "unverified")
        assert "skipped" not in result.stderr and "matched nothing" not in result.stderr


def test_namesakes_without_a_build_id():
    builds = [program(name, PROGRAM.replace("leaf", name)).read_bytes() for name in ("left", "right")]
    recording = sample_in_leaf(program(), "/srv/b/app")
    saved("near.tar", tar_of(zip(["a/app", "b/app"], builds)))
    assert convert(recording, "--symbol-path", "near.tar").profile.leaves() == {"right": 1}
    saved("far.tar", tar_of(zip(["c/app", "d/app"], builds)))
    result = convert(recording, "--symbol-path", "far.tar")
    assert result.profile.leaves() == {None: 1} and "far.tar/d/app differ" in result.stderr
    for name, build in zip(["before.tar", "after.tar"], builds):
        saved(name, tar_of([("app", build), ("perf.data", recording.to_bytes())]))
    table = run("before.tar", "after.tar", command="pprof-diff").stdout
    assert b"left" in table and b"right" in table


def test_what_cannot_be_used_is_told_of():
    app = program()
    recording = sample_in_leaf(app, "/missing/app", build_id=build_id(app))
    whole = tar_of([("app", app.read_bytes())])
    other = program("other", PROGRAM.replace("leaf", "never_ran")).read_bytes()
    for data, words in ((whole[:9000], "symbols in it may be missing"), (b"text", "not a folder or an archive"),
                        (tar_of([("a.txt", b"hello")]), "holds no binary"), (tar_of([("app", other)]), "in/app has")):
        result = convert(recording, "--symbol-path", saved("in", data))
        assert result.profile.leaves() == {None: 1} and words in result.stderr


def test_kallsyms():
    other = KALLSYMS.replace("sys_read", "wrong").replace("81003000", "81004000").encode()
    saved("both.tar", tar_of([("a/kallsyms", other), ("b/kallsyms.txt", KALLSYMS.encode())]))
    for start in (KERNEL_TEXT, KERNEL_TEXT + 0x200000):
        assert convert(kernel_recording(0x1000, start=start), "both.tar").profile.leaves() == {"sys_read": 1}
    result = convert(kernel_recording(0x1000), saved("other.tar", tar_of([("kallsyms", other)])))
    assert result.profile.leaves() == {None: 1} and "other.tar/kallsyms" in result.stderr
    saved("cache.tar", tar_of([(f"[kernel.kallsyms]/{ID}/kallsyms", KALLSYMS.encode())]))
    result = convert(kernel_recording(0x1000, build_id=ID), "--symbol-path", "cache.tar", "--strict")
    assert result.profile.leaves() == {"sys_read": 1}
    assert convert(kernel_recording(0x1000, build_id="34" * 20), "cache.tar").profile.leaves() == {None: 1}


def test_a_perf_map_serves_only_its_own_archive():
    recording = Recording()
    recording.mmap("//anon", BASE, 0x1000)
    recording.sample(BASE)
    for name in ("one", "two", "none"):
        maps = [(f"tmp/perf-{PID}.map", f"{BASE:x} 10 {name}\n".encode())] if name != "none" else []
        saved(f"{name}.tar", tar_of([("run/perf.data", recording.to_bytes()), *maps]))
    assert convert("one.tar", "two.tar", "none.tar").profile.leaves() == {"one": 1, "two": 1, None: 1}


@pytest.mark.parametrize("kind", ["tar.gz", "zip"])
def test_a_pdb(kind):
    image = clang_dll("all/pdbs/geo.dll", CPP_SOURCE, suffix=".cc")
    trace = sampled(image, merged=True)
    image.unlink()
    trace.write("run.etl")
    assert outcome(convert("run.etl", "--symbol-path", pack(kind, "all", stem="pdbs"))) == (CPP_CHAIN, "verified")
    assert outcome(convert(pack(kind, "run.etl", "all"))) == (CPP_CHAIN, "verified")


def library(name, pages):
    source = (f'static void {name}_leaf(void) {{ for (volatile int i = 0; i < 40000000; i++) {{}} }}\n'
              f'void {name}(void) {{ {name}_leaf(); }}\nasm(".text; .skip {pages * 4096}");')
    return compile_c(f"lib{name}.so", source, "-O0", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,separate-code")


def apk_of(path, *libraries):
    data, starts = aligned_zip({f"lib/x86_64/{file.name}": file.read_bytes() for file in libraries})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    saved(path, data)
    return list(starts.values())


@pytest.mark.linux_only("runs perf")
@pytest.mark.parametrize("stacks", ["fp", "dwarf"])
def test_libraries_mapped_from_an_apk(stacks):
    libraries = [library("first", 0), library("second", 2)]
    starts = apk_of("base.apk", *libraries)
    words = [word for start, file in zip(starts, libraries) for word in (start, symbol_addresses(file)[file.stem[3:]])]
    data = perf_record("perf.data", [compile_c("loader", LOADER, "-O0"), "base.apk", *words], "--call-graph", stacks,
                       frequency=500)

    def named(result):
        return {stack[:2] for stack in result.profile.stacks() if (stack[0] or "").endswith("_leaf")}

    both = {("first_leaf", "first"), ("second_leaf", "second")}
    assert named(convert(data)) == both
    os.renames("base.apk", "root" + os.path.abspath("base.apk"))
    assert named(convert(data, "--symfs", "root")) == both
    os.rename("root" + os.path.abspath("base.apk"), "release.apk")
    result = convert(data, "-b", "release.apk")
    assert named(result) == both and "matched nothing" not in result.stderr
    assert result.module("libfirst.so")["symbol_file"] == "release.apk!/lib/x86_64/libfirst.so"
    assert named(convert(data, "-b", libraries[1])) == {("second_leaf", "second")}
    unnamed = convert(data)
    assert not named(unnamed)
    assert {"first_leaf", "second_leaf"} <= set(fixup(unnamed.output, "-b", "release.apk").profile.leaves())


def mapped(file, *starts, path=APK, **identity):
    """One sample in the leaf of a library with one page of code, for each start."""
    recording = Recording()
    for index, start in enumerate(starts):
        recording.mmap(path, BASE + index * 0x10000, 0x1000, start + 0x1000, **identity)
        recording.sample(BASE + index * 0x10000 + symbol_addresses(file)[file.stem[3:] + "_leaf"] - 0x1000)
    return recording


@pytest.mark.parametrize("has_id", [True, False])
def test_simpleperfs_paths(has_id):
    file = library("first", 0)
    apk_of(f"root{APK}", file)
    recording = mapped(file, 0, path=f"{APK}!/lib/x86_64/libfirst.so", build_id=build_id(file) if has_id else None)
    for args in (["--symfs", "root"], ["-b", f"root{APK}"], ["-b", file]):
        assert convert(recording, *args).profile.leaves() == {"first_leaf": 1}


def test_no_name_from_a_library_that_may_be_another():
    first, twin, large = library("first", 0), library("twin", 0), library("large", 3)
    starts = apk_of("real.apk", first, twin)
    assert convert(mapped(first, starts[0]), "-b", first).profile.leaves() == {"first_leaf": 1}
    assert convert(mapped(first, starts[0]), "-b", first, "-b", twin).profile.leaves() == {None: 1}
    result = convert(mapped(first, *starts), "-b", first)
    assert result.profile.leaves() == {None: 2} and "fits several mappings" in result.stderr
    apk_of("base.apk", large, first)
    result = convert(mapped(first, *starts), "-b", "base.apk")
    assert result.profile.leaves() == {None: 2} and "base.apk matched nothing" in result.stderr


def test_which_recording_a_library_goes_to_does_not_depend_on_timing():
    file = library("first", 0)
    slow = Recording()
    for index in range(40000):
        slow.sample(index % 50)
    slow.mmap(APK, BASE, 0x1000, 0x101000)
    slow.sample(BASE + symbol_addresses(file)["first_leaf"] - 0x1000)
    paths = slow.write("slow.data"), mapped(file, 0x100000, path="/data/app/other/base.apk").write("quick.data")
    assert convert(*paths, "-b", file, "--jobs", 4).output == convert(*paths, "-b", file, "--jobs", 1).output


def test_an_empty_recording_beside_symbols_is_not_passed_over_in_silence():
    file = library("first", 0)
    Path("host.tar").write_bytes(tar_of([("perf.data", b""), ("notes", b""), (file.name, file.read_bytes())]))
    result = convert(mapped(file, 0).write("good.data"), "host.tar")
    assert "perf.data: skipped" in result.stderr and "notes" not in result.stderr
