"""Symbols from Go's own tables, held against Go's runtime and against DWARF."""
import functools
import random
import re
from pathlib import Path

import pytest

from support import Profile, build_id, compile_go, convert, fixup, go, need, perf_record, tool
from support.binaries import symbol_addresses
from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode
from support.tools import CACHE

# Leaves a heap profile, and prints what the runtime knows of every 61st address of its code.
PROGRAM = """package main

import ("bufio"; "fmt"; "os"; "reflect"; "runtime"; "runtime/pprof")

var kept []*[64]byte

type Box[T any] struct{ item T }

func leaf() {
    kept = append(kept, new([64]byte))
}

func middle() {
    leaf()
}

//go:noinline
func (b *Box[T]) Get() T {
    middle()
    return b.item
}

type Square struct{ a, b int }

//go:noinline
func (s Square) Area() {
    (&Box[float64]{}).Get()
}

var shape interface{ Area() } = Square{1, 2}

func main() {
    runtime.MemProfileRate = 1
    for i := 0; i < 9; i++ { shape.Area() }
    runtime.MemProfileRate = 0
    runtime.GC()
    runtime.GC()
    heap, _ := os.Create("heap.pprof")
    pprof.Lookup("allocs").WriteTo(heap, 0)

    out := bufio.NewWriter(os.Stdout)
    defer out.Flush()
    last := reflect.ValueOf(main).Pointer()
    for pc := last; runtime.FuncForPC(pc-1) != nil; pc -= 61 {
        frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next()
        if frame.Line <= 0 || frame.PC != pc { continue }
        start := int64(0)
        if field := reflect.ValueOf(frame).FieldByName("startLine"); field.IsValid() { start = field.Int() }
        fmt.Fprintf(out, "%d\\t%s\\t%s\\t%d\\t%d\\n", pc, frame.Function, frame.File, frame.Line, start)
    }
}
"""

C_PART = """package main

// int twice(int x) { return 2 * x; }
import "C"

func init() { C.twice(1) }
"""

STRIP = "-ldflags=-s -w"
BUILDS = {
    "plain": (),
    "stripped": (STRIP, "-trimpath"),
    "pie": (STRIP, "-trimpath", "-buildmode=pie"),
    "cgo": ("-ldflags=-linkmode=external",),
    "cgo-pie": (f"{STRIP} -linkmode=external", "-buildmode=pie"),
    "cgo-lld": (f"{STRIP} -linkmode=external -extldflags=-fuse-ld=lld", "-buildmode=pie"),
    "arm64": (),
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.lru_cache(maxsize=None)
    def built(release, kind):
        program = Path(need("go")) if release == "system" else CACHE / f"go-{release}" / "bin" / "go"
        if not program.exists():
            pytest.skip(f"needs Go {release} in {program.parents[1]}, which scripts/test installs")
        folder = tmp_path_factory.mktemp("go")
        (folder / "main.go").write_text(PROGRAM)
        (folder / "go.mod").write_text("module example\n\ngo 1.18\n")
        env = {"GOARCH": "arm64"} if kind == "arm64" else {}
        if kind.startswith("cgo"):
            (folder / "c.go").write_text(C_PART)
            env = {"CGO_ENABLED": 1, "CC": "gcc"}
        go("build", *BUILDS[kind], "-o", "app", ".", cwd=folder, env=env, program=program)
        return folder / "app"
    return built


def section(binary, name):
    """Address, offset and size."""
    found = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", tool("readelf", "-SW", binary))
    return [int(number, 16) for number in found.groups()]


def code_mapping(binary):
    found = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", tool("readelf", "-lW", binary))
    offset, start, size = (int(number, 16) for number in found.groups())
    return Mapping(str(binary), "", start & ~0xfff, (start + size + 0xfff) & ~0xfff, offset & ~0xfff, *[False] * 4)


def spread(binary):
    start, _, size = section(binary, ".text")
    return range(start, start + size, 244)


def symbolize(mapping, addresses, *options):
    """The result, and the frames by address."""
    mapping = Mapping(*mapping[:5], *[False] * 4)
    rows = [Row((Location(mapping, address, ()),), (index + 1, 1)) for index, address in enumerate(addresses)]
    result = fixup(encode(rows), *options)
    by_offset = {location.file_offset: location.frames for location in result.profile.locations}
    return result, {address: by_offset.get(address - mapping.start + mapping.offset, ()) for address in addresses}


def without_shapes(name):
    return re.sub(r"\[.*\]", "[...]", name)


def patched(binary, folder, changes):
    """A copy with other bytes at these file offsets."""
    data = bytearray(binary.read_bytes())
    for offset, new in changes.items():
        data[offset:offset + len(new)] = new
    (folder / "app").write_bytes(data)
    return folder / "app"


def calls(frames):
    return [(frame.function, frame.line) for frame in frames]


def test_padding_between_functions_does_not_open_dwarf(build, tmp_path):
    """The byte before runtime.sigreturn is in every stack of a signal handler. Damage shows what was opened."""
    binary = build("1.26", "plain")
    damaged = patched(binary, tmp_path, {section(binary, ".debug_info")[1] + 24: bytes(100)})
    padding = next(address - 1 for name, address in symbol_addresses(binary).items() if "runtime.sigreturn" in name)
    assert symbolize(code_mapping(damaged), [padding])[0].module(damaged)["problem"] is None
    header = code_mapping(damaged).start + 1
    assert ".debug_info" in symbolize(code_mapping(damaged), [header])[0].module(damaged)["problem"]


@pytest.mark.parametrize("release, kind", [
    ("1.18", "stripped"), ("1.18", "pie"), ("1.21", "stripped"), ("1.21", "cgo-pie"),
    ("1.26", "plain"), ("1.26", "pie"), ("1.26", "cgo"), ("1.26", "cgo-lld"),
    ("system", "plain"), ("system", "pie"), ("system", "cgo-pie")])
def test_frames_equal_the_runtimes(build, release, kind):
    binary = build(release, kind)
    rows = [line.split("\t") for line in tool(binary, cwd=binary.parent).splitlines()]
    expected = {int(pc): (without_shapes(name), file, int(line), int(start)) for pc, name, file, line, start in rows}
    heap = Profile.load(binary.parent / "heap.pprof")
    mapping = heap.mappings[0]
    assert len(expected) > 5000 and any(start for *_, start in expected.values()) == (release != "1.18")

    result, found = symbolize(mapping, list(expected), "--raw-stacks")
    assert (result.module(binary)["symbols"], result.module(binary)["problem"]) == ("go", None)
    # The runtime takes offset 0 for no name, so it cannot name the first function in its table.
    nameless = {found[pc][0].function for pc, (name, *_) in expected.items() if not name}
    assert len(nameless) <= 1
    assert {pc: ("" if frame.function in nameless else without_shapes(frame.function), frame.file, frame.line,
                 frame.start_line) for pc, (frame, *_) in found.items()} == expected

    # Only a profile shows whole inline chains, and the shapes in names.
    own = {location.address: location.frames for location in heap.locations
           if location.frames[0].function.startswith("main.")}
    chain, = {tuple(frame.function for frame in frames) for frames in own.values() if len(frames) == 3}
    shape = "..." if release == "1.18" else "go.shape.float64"
    assert chain == ("main.leaf", "main.middle", f"main.(*Box[{shape}]).Get")
    assert symbolize(mapping, list(own))[1] == own


@pytest.mark.parametrize("release, kind", [("1.18", "stripped"), ("1.21", "stripped"), ("1.26", "plain"),
                                           ("system", "plain")])
def test_wrappers_are_left_out_of_stacks(build, release, kind):
    binary = build(release, kind)
    mapping = code_mapping(binary)
    start, _, size = section(binary, ".text")
    _, found = symbolize(mapping, range(start, start + size, 4)[-5000:], "--raw-stacks")
    address = {frames[0].function: address for address, frames in found.items() if len(frames) == 1}
    names = ("main.Square.Area", "main.(*Square).Area", "main.main")
    stack = tuple(Location(mapping, address[name], ()) for name in names)
    assert list(fixup(encode([Row(stack, (1, 1))])).profile.stacks()) == [("main.Square.Area", "main.main")]


@pytest.mark.parametrize("kind", ["plain", "arm64"])
def test_dwarf_serves_for_an_unknown_layout(build, kind, tmp_path):
    binary = build("1.26", kind)
    future = patched(binary, tmp_path, {section(binary, ".gopclntab")[1]: b"\xf2"})
    tables, expected = symbolize(code_mapping(binary), spread(binary), "--raw-stacks")
    result, found = symbolize(code_mapping(future), spread(binary), "--raw-stacks")
    assert (tables.module(binary)["symbols"], result.module(future)["symbols"]) == ("go", "dwarf")
    assert "unknown layout (magic 0xfffffff2)" in result.module(future)["problem"]
    assert sum(len(frames) > 1 for frames in expected.values()) > 300
    assert not any(frame.function.endswith(".abi0") for frames in found.values() for frame in frames)
    # The two disagree on a few instructions, such as those that mark an inlined call.
    same = sum(calls(found[address]) == calls(frames) for address, frames in expected.items())
    assert same > 0.97 * len(expected), (same, len(expected))


def test_a_debug_file_alone_gives_stacks_without_wrappers(build, tmp_path):
    binary = build("1.26", "plain")
    symbols = {name: int(address, 16) for address, name in re.findall(r"(\w+) [Tt] (.*)", tool("nm", binary))}
    tool("objcopy", "--only-keep-debug", binary, tmp_path / "app.debug")
    mapping = code_mapping(binary)._replace(path="/missing/app", build_id=build_id(binary))
    names = ("runtime.memmove", "runtime.systemstack.abi0", "main.(*Square).Area", "main.main", "runtime.goexit.abi0")
    stack = tuple(Location(mapping, symbols[name], ()) for name in names)
    result = fixup(encode([Row(stack, (1, 1))]), "--binary", tmp_path / "app.debug")
    assert result.module("app")["symbols"] == "dwarf"
    assert list(result.profile.stacks()) == [("runtime.memmove", "runtime.systemstack", "main.main")]


def test_c_frames_come_from_dwarf(build):
    binary = build("1.26", "cgo")
    address = int(re.search(r"(\w+) T twice\n", tool("nm", binary)).group(1), 16)
    assert calls(symbolize(code_mapping(binary), [address])[1][address]) == [("twice", 3)]


@pytest.mark.parametrize("seed", range(6))
def test_scrambled_tables_lose_no_samples(build, seed, tmp_path):
    binary = build("1.26", "plain")
    _, offset, size = section(binary, ".gopclntab")
    chance = random.Random(seed)
    reach, count = [(72, 2), (size, 20), (size // 2, 20000)][seed % 3]
    changes = {offset + chance.randrange(reach): chance.randbytes(1) for _ in range(count)}
    result, _ = symbolize(code_mapping(patched(binary, tmp_path, changes)), spread(binary), "--raw-stacks")
    assert result.profile.total(1) == len(spread(binary))


def test_gos_own_build_id_verifies_a_binary_later(tmp_path):
    source = "package main\nvar sum int\nfunc main() { for i := 0; i < %d; i++ { sum += i * sum } }\n"
    flags = "-ldflags=-s -w -B none"
    binary = compile_go(tmp_path / "app", source % 2e8, flags)
    recording = perf_record(tmp_path / "perf.data", binary)
    direct = convert(recording)
    assert (direct.module(binary)["match"], direct.module(binary)["problem"]) == ("unverified", None)
    bare = convert(recording, "--no-symbolize")
    assert bare.module(binary)["build_id"] == go("tool", "buildid", binary).strip().encode().hex()
    later = fixup(bare.output)
    assert later.module(binary)["match"] == "verified"
    assert later.profile.leaves()["main.main"] == direct.profile.leaves()["main.main"]
    compile_go(binary, source % 3e8, flags)
    assert "main.main" not in fixup(bare.output).profile.leaves()
