"""Really recorded C++, built in many ways, must get llvm-symbolizer's inline chains, lines and start lines."""
import json
import os
import shutil
from pathlib import Path

import pytest

from support.chance import with_stacks
from support.commands import convert
from support.tools import BUILD, CACHE, TESTDATA, need, perf_record, tool

SOURCE = TESTDATA / "inlining.cc"
GCC, CLANG = ("g++",), ("clang++-19", "clang++")
COLLECT = "-ffunction-sections"

# The compiler, the flags of each of the program's two units, and the flags for linking.
BUILDS = {
    **{f"{compiler[-1]}-dwarf{version}": (compiler, [f"-gdwarf-{version}"] * 2, "")
       for compiler in (GCC, CLANG) for version in (2, 3, 4, 5)},
    **{f"{compiler[-1]}-split{version}": (compiler, [f"-gdwarf-{version} -gsplit-dwarf"] * 2, "")
       for compiler in (GCC, CLANG) for version in (4, 5)},
    **{linker: (GCC, [COLLECT] * 2, f"-fuse-ld={linker} -Wl,--gc-sections")
       for linker in ("bfd", "gold", "lld", "mold")},
    "mixed": (GCC, ["-gdwarf-3", "-gdwarf-5"], ""),
    "g++-lto": (GCC, ["-flto"] * 2, "-flto"),
    "clang++-lto": (CLANG, ["-flto"] * 2, "-flto -fuse-ld=lld"),
    "no-pie": (GCC, ["-fno-pie"] * 2, "-no-pie"),
}


def build(name, *extra_flags):
    compilers, unit_flags, link_flags = BUILDS[name]
    compiler = need(*compilers)
    for unit, flags in enumerate(unit_flags):
        tool(compiler, "-O2", "-g", *flags.split(), *extra_flags, f"-DUNIT={unit}", "-c", SOURCE,
             "-o", f"unit{unit}.o")
    tool(compiler, "-O2", "-g", *link_flags.split(), "-Wl,--build-id", "unit0.o", "unit1.o", "-o", "program")
    return Path("program").absolute()


def record(program):
    return convert(perf_record("perf.data", program, frequency=10000))


def link_address(segments, offset):
    return next(offset - start + address for start, address, size in segments if start <= offset < start + size)


def expected_chains(binary, locations):
    rows = [line.split() for line in tool("readelf", "-lW", binary).splitlines()]
    segments = [(int(row[1], 16), int(row[2], 16), int(row[4], 16)) for row in rows if row[:1] == ["LOAD"]]
    addresses = "".join(f"{link_address(segments, location.file_offset):#x}\n" for location in locations)
    answers = tool(need("llvm-symbolizer-19", "llvm-symbolizer"), "--output-style=JSON", "--no-demangle",
                   f"--obj={binary}", input=addresses)
    return [json.loads(line)["Symbol"] for line in answers.splitlines()]


def same_frame(ours, theirs):
    # Where DWARF has no linkage name, LLVM gives the bare name and we give the qualified one.
    name = theirs["FunctionName"]
    return ((ours.system_name == name or ours.function.endswith(name))
            and os.path.normpath(ours.file) == os.path.normpath(theirs["FileName"])
            and (ours.line, ours.column, ours.start_line) == (theirs["Line"], theirs["Column"], theirs["StartLine"]))


def check_agreement(result, program, reference=None):
    locations = [location for location in result.profile.locations if location.path == str(program)]
    pairs = [(location.frames, chain) for location, chain
             in zip(locations, expected_chains(reference or program, locations)) if chain[-1]["StartLine"]]
    assert len(pairs) >= 30 and max(len(chain) for _, chain in pairs) >= 4
    wrong = [(frames, chain) for frames, chain in pairs
             if len(frames) != len(chain) or not all(map(same_frame, frames, chain))]
    print(f"{len(pairs) - len(wrong)} of {len(pairs)} addresses agree")
    assert len(wrong) <= len(pairs) / 100, wrong[0]
    assert result.module(program)["problem"] is None


@pytest.mark.parametrize("name", BUILDS)
def test_ways_of_building(name):
    program = build(name)
    check_agreement(record(program), program)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_discarded_function_does_not_cover_real_code(linker):
    # The long one can mislead llvm-symbolizer, which is therefore asked about the same code without it.
    reference = build(linker).rename("reference")
    program = build(linker, "-DLONG_UNUSED")
    check_agreement(record(program), program, reference)


@pytest.mark.parametrize("command", [
    "objcopy --compress-debug-sections=zlib program",
    "objcopy --compress-debug-sections=zlib-gnu program",
    "objcopy --compress-debug-sections=zstd program",
    "objcopy --remove-section=.debug_aranges program",
    "dwz program",
    "dwz -m shared.debug program twin",
    "dwz -5 -m shared.debug program twin",
])
def test_rewritten_debug_data(command):
    program = build("g++-dwarf5")
    original = shutil.copy(program, "original")
    shutil.copy(program, "twin")
    tool(*command.split())
    assert program.read_bytes() != Path(original).read_bytes()
    check_agreement(record(program), program, original)


@pytest.mark.parametrize("name, packers", [("g++-split4", ["dwp"]), ("clang++-split5", ["llvm-dwp-19", "llvm-dwp"])])
def test_package_of_split_units(name, packers):
    program = build(name)
    tool(need(*packers), "-o", "program.dwp", "unit0.dwo", "unit1.dwo")
    for path in Path().glob("*.dwo"):
        path.unlink()
    check_agreement(record(program), program)


def test_missing_split_units_leave_lines_until_their_folder_is_named():
    program = build("g++-split5")
    Path("moved").mkdir()
    for path in Path().glob("*.dwo"):
        path.rename("moved" / path)
    result = record(program)
    assert ".dwo" in result.module(program)["problem"]
    assert result.report["symbolized"]["line"] > 0.5 > result.report["symbolized"]["start_line"]
    found = convert("--symbol-path", Path("moved").absolute(), "perf.data")
    for path in Path("moved").iterdir():
        path.rename(path.name)
    check_agreement(found, program)


def test_functions_without_linkage_names_are_qualified():
    frames = [frame for location in record(build("g++-dwarf5")).profile.locations for frame in location.frames]
    names = {frame.function for frame in frames}
    assert {"(anonymous namespace)::Mixer::stir", "main::{lambda(unsigned long long)#1}::operator()"} <= names


@pytest.fixture(scope="module")
def other_libdw():
    """Settings under which our commands load another release of libdw and libelf than they were built with."""
    folder = CACHE / "elfutils-0.194" / "lib"
    if not (folder / "libdw.so.1").exists():
        pytest.skip(f"needs {folder}, which scripts/test installs")
    settings = {"LD_LIBRARY_PATH": folder}
    assert f"{folder}/libdw.so.1" in tool("ldd", BUILD / "perf2pprof", env=settings)
    return settings


@pytest.mark.parametrize("name, command", [
    ("g++-dwarf5", "true"),
    ("g++-dwarf5", "objcopy --compress-debug-sections=zstd program"),
    ("g++-dwarf5", "dwz -m shared.debug program twin"),
    ("clang++-dwarf5", "true"),
    ("clang++-split5", "true"),
])
def test_another_release_of_libdw(name, command, other_libdw):
    program = build(name)
    original = shutil.copy(program, "original")
    shutil.copy(program, "twin")
    tool(*command.split())
    check_agreement(convert(perf_record("perf.data", program, frequency=10000), env=other_libdw), program, original)


@pytest.mark.parametrize("flags", [(), ("-fno-asynchronous-unwind-tables", "-fno-exceptions")], ids=["eh", "debug"])
def test_call_frame_information_with_another_release_of_libdw(flags, other_libdw):
    program = build("g++-dwarf5", *flags)
    recording = perf_record("perf.data", program, "--call-graph", "dwarf", frequency=1000)
    inside = with_stacks(sample for sample in convert(recording, env=other_libdw).profile.samples
                         if "(anonymous namespace)::Mixer::stir" in sample.functions)
    assert inside and all({"main", "_start"} <= set(sample.functions) for sample in inside)
