"""A cut or scrambled debug file costs only its own names: no sample, no other module's name, and no crash or leak."""
import lzma
import random
import re
import shutil
import struct
import uuid
import zlib
from pathlib import Path
from typing import Callable, NamedTuple

import pytest

from support import TESTDATA, compile_c, compile_go, convert, corpus, fixup, need, run, tool
from support.binaries import LOAD_BIAS, PAGE, recording_of, symbol_addresses
from support.damage import ROUNDS, SEED, damaged
from support.memory import asan_options, memory_cap
from support.msf import msf, msfz, streams_of
from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode
from support.windows import CPP_SOURCE, GO_SOURCE, clang_dll, code_section, go_exe, mingw_dll, profile_of

COPIES = 8 * ROUNDS
SOURCE = TESTDATA / "inlining.cc"
GCC, CLANG = ("g++",), ("clang++-19", "clang++")
SHF_ALLOC, SHF_COMPRESSED = 2, 0x800
READ_SECTIONS = re.compile(r"\.(z?debug_(?!loc|gdb|gnu_pub)|gnu_debug|(sh)?strtab|symtab|dyns|rela\.plt|eh_frame|note"
                           r"|gopclntab|go\.module|noptrdata)")

# Maps a page too many of each file, so that reading past the end faults, also in libraries that ASan cannot watch.
GUARD = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset) {
    __typeof__(mmap64) *next = dlsym(RTLD_NEXT, "mmap64");
    return next(address, size + (file >= 0 ? getpagesize() : 0), protection, flags, file, offset);
}
"""


class Section(NamedTuple):
    name: str
    header: int
    flags: int
    offset: int
    size: int


def elf_sections(elf):
    table, count, names_index = struct.unpack_from("<Q12xHH", elf, 40)
    rows = [(at, *struct.unpack_from("<I4xQ8xQQ", elf, at)) for at in range(table, table + 64 * count, 64)]
    names = rows[names_index][3]
    return [Section(elf[names + name:elf.index(0, names + name)].decode(), at, *rest) for at, name, *rest in rows]


def damaged_in_place(whole, offset, size, chance):
    part = whole[offset:offset + size]
    return whole[:offset] + damaged(part, chance)[:size].ljust(size, b"\0") + whole[offset + size:]


def with_section(elf, section, content):
    """The new content ends the file's last page, so that reading past it leaves the mapping."""
    data = bytearray(elf + bytes(-(len(elf) + len(content)) % PAGE) + content)
    struct.pack_into("<QQ", data, section.header + 24, len(data) - len(content), len(content))
    return bytes(data)


def damaged_content(section, stored, chance):
    """A checksum stops most damage to compressed bytes, so some is done before compressing."""
    if section.name == ".gnu_debugdata" and chance.randrange(3):
        return lzma.compress(damaged_elf(lzma.decompress(stored), chance), preset=0)
    if section.flags & SHF_COMPRESSED and stored[0] == 1 and chance.randrange(3):
        content = damaged(zlib.decompress(stored[24:]), chance)
        return stored[:8] + struct.pack("<QQ", len(content), 1) + zlib.compress(content, 1)
    return damaged(stored, chance)


def damaged_elf(elf, chance, favourite=r"\.z?debug_(info|abbrev|line)\b"):
    sections = [section for section in elf_sections(elf)
                if READ_SECTIONS.match(section.name) and 0 < section.size <= len(elf) - section.offset]
    favourites = [section for section in sections if re.match(favourite, section.name)]
    section, aim = chance.choice(chance.choice([favourites or sections, sections])), chance.randrange(8)
    if aim == 0:
        return damaged(elf, chance)
    if aim == 1:
        return damaged_in_place(elf, section.header, 64, chance)
    if section.flags & SHF_ALLOC:  # these are found by address
        return damaged_in_place(elf, section.offset, section.size, chance)
    return with_section(elf, section, damaged_content(section, elf[section.offset:][:section.size], chance))


def damaged_pe(image, chance):
    header, = struct.unpack_from("<I", image, 0x3c)
    count, symbols, optional_size = struct.unpack_from("<H4xI4xH", image, header + 6)
    table = header + 24 + optional_size
    parts = [struct.unpack_from("<II", image, table + 40 * index + 16)[::-1] for index in range(count)]
    parts += [(0, table + 40 * count), (symbols, len(image) - symbols)]
    if not chance.randrange(6):
        return damaged(image, chance)
    return damaged_in_place(image, *chance.choice([part for part in parts if part[1]]), chance)


def damaged_pdb(pdb, chance, pack=msf):
    streams = streams_of(pdb)
    if not chance.randrange(5):
        return damaged(pdb if pack is msf else pack(streams), chance)
    # Streams 1 to 4 are the info, types, DBI and ids. The others go by size, which favours the modules with most code.
    weights = [len(stream) if number > 4 else 0 for number, stream in enumerate(streams)]
    filled = [number for number, stream in enumerate(streams) if stream]
    for number in {chance.choice([chance.choice(filled[:5]), chance.choice(filled)]),
                   *chance.choices(range(len(streams)), weights, k=chance.choice([0, 1, 10]))}:
        streams[number] = damaged(streams[number], chance)
    return pack(streams)


class Scene(NamedTuple):
    arguments: list  # the first is an input whose names come from `victim`
    victim: Path
    damage: Callable
    symbols: str


def elf_scene(program, victim=None, symbols="dwarf", damage=damaged_elf):
    """Every sample has a caller, so that the code and its call-frame information are read too."""
    fields = re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", tool("readelf", "-SW", program)).groups()
    start, size = (int(field, 16) for field in fields)
    addresses = range(start, start + size, size // 150 | 1)
    bias = 0 if "type is EXEC" in tool("readelf", "-lW", program) else LOAD_BIAS
    recording = recording_of(program, [])
    for leaf, caller in zip(addresses, reversed(addresses)):
        recording.sample(bias + leaf, [bias + caller + 1])
    return Scene([recording.write(Path("perf.data"))], Path(victim or program), damage, symbols)


def cxx(*flags, compilers=GCC, then=(), victim=None, **options):
    """`then` are commands that rewrite the program."""
    def build():
        compiler = need(*compilers)
        for unit in 0, 1:
            tool(compiler, "-O2", "-g", *flags, f"-DUNIT={unit}", "-c", SOURCE, "-o", f"unit{unit}.o")
        tool(compiler, "-O2", "-g", *flags, "-Wl,--build-id", "unit0.o", "unit1.o", "-o", "program")
        for command in then:
            name, *words = command.split()
            tool(need(*name.split("|")), *words)
        return elf_scene(Path("program").absolute(), victim, **options)
    return build


def go_elf(*flags):
    return lambda: elf_scene(compile_go("program", GO_SOURCE, *flags, "-ldflags=-B=0x" + "5e" * 20), symbols="go",
                             damage=lambda elf, chance: damaged_elf(elf, chance, r"\.gopclntab"))


def windows(build_image, symbols, suffix=".dll", damage=damaged_pe):
    def build():
        image = build_image(Path("program.dll").absolute())
        start, code = code_section(image)
        Path("input.pprof").write_bytes(profile_of((image, "", range(start, start + len(code), len(code) // 400 | 1))))
        return Scene(["input.pprof"], image.with_suffix(suffix), damage, symbols)
    return build


def corpus_pdb(name):
    def build():
        copy = Path(shutil.copyfile(corpus("pdb", f"{name}.pdb"), "program.pdb"))
        _, info, _, dbi, *_ = streams_of(copy.read_bytes())
        identity = f"{uuid.UUID(bytes_le=info[12:28]).hex}{int.from_bytes(dbi[8:12], 'little'):x}"
        rvas = {int(row.split()[0], 16) for row in corpus("pdb", f"{name}.tsv").read_text().splitlines()[1:]}
        Path("input.pprof").write_bytes(profile_of(("program.dll", identity, sorted(rvas))))
        return Scene(["input.pprof", "--symbol-path", Path.cwd()], copy, damaged_pdb, "pdb")
    return build


def cpp_dll(image):
    return clang_dll(image, CPP_SOURCE, suffix=".cc")


SPLIT_OFF = ["objcopy --only-keep-debug program program.debug", "strip program"]
LINKED = [*SPLIT_OFF, "objcopy --add-gnu-debuglink=program.debug program"]
MINI = [*SPLIT_OFF, "objcopy -g program.debug mini", "xz mini", "objcopy --add-section .gnu_debugdata=mini.xz program",
        "rm program.debug"]
DWZ = ["cp program twin", "dwz -m shared.debug program twin"]
DWZ_5 = ["cp program twin", "dwz -5 -m shared.debug program twin"]
DWP = ["llvm-dwp-19|llvm-dwp -o program.dwp unit0.dwo unit1.dwo", "rm unit0.dwo unit1.dwo"]

SCENES = {
    "gcc-dwarf4": cxx("-gdwarf-4"),
    "gcc-dwarf5": cxx("-gdwarf-5"),
    "clang-dwarf5": cxx("-gdwarf-5", compilers=CLANG),
    **{name: cxx(then=[f"objcopy --compress-debug-sections={name} program"]) for name in ("zlib", "zlib-gnu", "zstd")},
    "debug-file": cxx(then=LINKED, victim="program.debug"),
    "dwz-user": cxx(then=DWZ),
    "dwz-supplement": cxx(then=DWZ, victim="shared.debug"),
    "dwz5-supplement": cxx(then=DWZ_5, victim="shared.debug"),
    "skeleton": cxx("-gsplit-dwarf"),
    "gcc-dwo4": cxx("-gdwarf-4", "-gsplit-dwarf", victim="unit0.dwo"),
    "clang-dwo5": cxx("-gdwarf-5", "-gsplit-dwarf", compilers=CLANG, victim="unit0.dwo"),
    "dwp": cxx("-gdwarf-5", "-gsplit-dwarf", compilers=CLANG, then=DWP, victim="program.dwp"),
    "minidebuginfo": cxx(then=MINI, symbols="minidebuginfo",
                         damage=lambda elf, chance: damaged_elf(elf, chance, r"\.gnu_debugdata")),
    "go": go_elf(),
    "go-pie": go_elf("-buildmode=pie"),
    "go-pe": windows(go_exe, "go"),
    "mingw": windows(lambda image: mingw_dll(image, "-g"), "dwarf"),
    "pe-exports": windows(lambda image: mingw_dll(image, "-s"), "exports"),
    "pe-of-a-pdb": windows(cpp_dll, "pdb"),
    "pdb": windows(cpp_dll, "pdb", ".pdb", damaged_pdb),
    "msfz": windows(cpp_dll, "pdb", ".pdb", lambda pdb, chance: damaged_pdb(pdb, chance, msfz)),
    **{name: corpus_pdb(name)
       for name in ("dump_syms_regtest64", "omap_reorder_bbs", "test_dll_iltcg.dll", "softokn3")},
}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Options for run(): the guard, and a cap of 2 GiB."""
    guard = compile_c(tmp_path_factory.mktemp("guard") / "guard.so", GUARD, "-shared", "-fPIC")
    cap = memory_cap(2048)
    sanitizer = cap.get("env", asan_options())["ASAN_OPTIONS"] + ":verify_asan_link_order=0:handle_sigbus=2"
    return {**cap, "env": {"LD_PRELOAD": guard, "ASAN_OPTIONS": sanitizer}}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A second module, and a recording of it."""
    program = compile_c(tmp_path_factory.mktemp("sound") / "sound", "int main(void) { return 0; }")
    return program, recording_of(program, [symbol_addresses(program)["main"]]).write(program.with_suffix(".data"))


@pytest.mark.parametrize("name", SCENES)
def test_damage_costs_only_its_own_names(name, sound, watched):
    scene, (sound_program, sound_recording) = SCENES[name](), sound
    whole, chance = scene.victim.read_bytes(), random.Random(f"{SEED} {name}")

    def attempt():
        result = convert(*scene.arguments, sound_recording, "--jobs", 2, **watched)
        kept, = [sample for sample in result.profile.samples if sample.locations[0].path == str(sound_program)]
        assert [(frame.function, frame.line) for frame in kept.frames] == [("main", 1)]
        return result

    before = attempt()
    assert before.report["modules"][0]["symbols"] == scene.symbols
    scene.victim.write_bytes(b"")
    assert attempt().output != before.output, "the names come from this file"
    for _ in range(COPIES):
        scene.victim.write_bytes(scene.damage(whole, chance))
        result = attempt()
        assert result.report["samples"] == before.report["samples"]
        assert result.profile.total(0) == before.profile.total(0)


def test_sections_that_end_anywhere(watched):
    elf = SCENES["clang-dwarf5"]().victim.read_bytes()
    code, = [section for section in elf_sections(elf) if section.name == ".text"]
    cuts = [(section, size) for section in elf_sections(elf) if re.match(r"\.debug_(?!loc)", section.name)
            for size in range(1, section.size, section.size // (10 * COPIES) + 1)]
    rows = []
    for number, (section, size) in enumerate(cuts):
        copy = Path(f"copy{number}").absolute()
        copy.write_bytes(with_section(elf, section, elf[section.offset:][:size]))
        mapping = Mapping(str(copy), "", PAGE, PAGE + len(elf), 0, False, False, False, False)
        rows.append(Row([Location(mapping, PAGE + code.offset + at, ()) for at in range(0, code.size, 29)], (1, 1)))
    report = fixup(encode(rows), "--jobs", 2, **watched).report
    assert report["samples"]["written"] == len(cuts)
    assert {module["symbols"] for module in report["modules"]} == {"dwarf", "symtab"}


def test_a_name_that_starts_where_its_section_ends():
    program = compile_c("program", "int main(void) { return 0; }", "-gdwarf-5", compiler=need("clang-19", "clang"))
    recording, elf = recording_of(program, [symbol_addresses(program)["main"]]), program.read_bytes()
    strings, = [section for section in elf_sections(elf) if section.name == ".debug_str"]
    name, data = elf.index(b"\0main\0", strings.offset) + 1, bytearray(elf)
    data[name:name + 4] = b"past"
    struct.pack_into("<Q", data, strings.header + 32, name - strings.offset)
    program.write_bytes(data)
    assert convert(recording).profile.leaves() == {"main": 1}


@pytest.mark.parametrize("command, flags", [("nm-pdb", ["-C"]), ("addr2line-pdb", ["-fiC", "-e"])])
def test_the_pdb_commands_end_cleanly(command, flags, watched):
    whole, chance = corpus("pdb", "dump_syms_regtest64.pdb").read_bytes(), random.Random(f"{SEED} {command}")
    rvas = "".join(f"{rva:x}\n" for rva in range(0x1000, 0x10000, 61)).encode()
    for _ in range(COPIES):
        Path("damaged.pdb").write_bytes(damaged_pdb(whole, chance))
        result = run(*flags, "damaged.pdb", command=command, stdin=rvas, status=(0, 1), **watched)
        assert "out of memory" not in result.stderr and "shrank" not in result.stderr


def test_a_section_that_expands_hugely():
    program = compile_c("program", "int main(void) { return 0; }", "-g")
    recording, elf = recording_of(program, [symbol_addresses(program)["main"]]), program.read_bytes()
    info, = [section for section in elf_sections(elf) if section.name == ".debug_info"]
    frames = tool("zstd", "-c", input=bytes(4 << 20), text=False) * 128
    data = bytearray(with_section(elf, info, struct.pack("<I4xQQ", 2, 512 << 20, 1) + frames))
    struct.pack_into("<Q", data, info.header + 8, SHF_COMPRESSED)
    program.write_bytes(data)
    result = convert(recording)
    assert result.profile.leaves() == {"main": 1} and "limit of 1032 times" in result.module(program)["problem"]
