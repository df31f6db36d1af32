"""Releases of Go that are yet to come, imitated by rewriting what Go 1.26 builds. Nothing here is run."""
import re
import struct
from pathlib import Path

import pytest

from support import fixup, go, tool
from support.pprof import Location, Mapping
from support.pprof_writer import Row, encode
from support.tools import CACHE
from support.windows import GO_SOURCE, profile_of

# Places in Go 1.26's moduledata, in words.
MIN_PC, MAX_PC, TEXT, TYPES, GOFUNC, END_OF_TABLES = 20, 21, 22, 37, 40, 41
MODULE_WORDS = 64
INLINED_CALL_SIZE = 16


class Program:
    """A stripped program, and where its moduledata lies in the file."""

    def __init__(self, folder, system):
        compiler = CACHE / "go-1.26" / "bin" / "go"
        if not compiler.exists():
            pytest.skip(f"needs Go 1.26 in {compiler.parents[1]}, which scripts/test installs")
        self.name = "app.exe" if system == "windows" else "app"
        (folder / "main.go").write_text(GO_SOURCE)
        (folder / "go.mod").write_text("module example\n\ngo 1.21\n")
        go("build", "-ldflags=-s -w", "-o", self.name, ".", cwd=folder, env={"GOOS": system, "GOARCH": "amd64"},
           program=compiler)
        self.data = (folder / self.name).read_bytes()
        rows = re.findall(r"^ +\d+ \S+ +(\w+) +(\w+) +\w+ +(\w+) ", tool("objdump", "-h", folder / self.name), re.M)
        self.sections = [[int(number, 16) for number in row] for row in rows]
        header = self.data.index(b"\xf1\xff\xff\xff\0\0\1\x08")
        names, = struct.unpack_from("<Q", self.data, header + 32)
        self.module = self.data.index(struct.pack("<2Q", self.address(header), self.address(header) + names))
        self.words = list(struct.unpack_from(f"<{MODULE_WORDS}Q", self.data, self.module))

    def address(self, offset):
        return next(address + offset - start for size, address, start in self.sections if 0 <= offset - start < size)

    def offset(self, address):
        return next(start + address - first for size, first, start in self.sections if 0 <= address - first < size)

    def with_words(self, words):
        data = bytearray(self.data)
        struct.pack_into(f"<{MODULE_WORDS}Q", data, self.module, *words[:MODULE_WORDS])
        return data

    def inserting(self, place, *words):
        return self.with_words([*self.words[:place], *words, *self.words[place:]])

    def with_version(self, version):
        data = bytearray(self.data)
        start = data.index(b"\xff Go buildinf:") + 32
        data[start:start + 1 + len(version)] = bytes([len(version)]) + version.encode()
        return data

    def symbolize(self, data):
        """Looks up addresses from all over the code in `data`, which stands for the program."""
        path = Path(self.name).absolute()
        path.write_bytes(data)
        start, end = self.words[MIN_PC], self.words[MAX_PC]
        if path.suffix == ".exe":
            rvas = range(0x1000, 0x1000 + end - start, 244)
            return fixup(profile_of((self.name, "", rvas)), "--raw-stacks", "--binary", path)
        mapping = Mapping(str(path), "", start, end, self.offset(start), *[False] * 4)
        return fixup(encode([Row((Location(mapping, pc, ()),), (1, 1)) for pc in range(start, end, 244)]),
                     "--raw-stacks")

    def decoys(self):
        """Pointers that nearly serve: whole entries away from the trees, and at zeros."""
        return [self.words[GOFUNC] + entries * INLINED_CALL_SIZE for entries in (-2, -1, 1, 2)] + [
            self.address(self.data.index(bytes(256), self.offset(self.words[TYPES])))]


@pytest.fixture(scope="module", params=["linux", "windows"])
def program(request, tmp_path_factory):
    return Program(tmp_path_factory.mktemp(request.param), request.param)


def frames(result):
    return {location.address: location.frames for location in result.profile.locations}


def assert_reads_as_the_original(program, data):
    expected, result = frames(program.symbolize(program.data)), program.symbolize(data)
    assert sum(len(chain) > 1 for chain in expected.values()) > 300
    assert (result.module(program.name)["symbols"], result.module(program.name)["problem"]) == ("go", None)
    assert frames(result) == expected


def assert_refused(program, data, reason):
    result = program.symbolize(data)
    assert reason in result.module(program.name)["problem"]
    assert not any(frames(result).values())


def test_the_fields_that_go_1_27_added(program):
    words = program.words
    moved = [*words[:TYPES + 1], 0x5a30, words[TYPES + 1], 0x1c2f8, 0x240, *words[TYPES + 2:]]
    assert moved[43] == words[GOFUNC]
    assert_reads_as_the_original(program, program.with_words(moved))


@pytest.mark.parametrize("place", [MIN_PC, GOFUNC, GOFUNC + 1])
def test_added_pointers_are_not_taken_for_gofunc(program, place):
    assert_reads_as_the_original(program, program.inserting(place, *program.decoys()))


def test_gofunc_twice_is_no_ambiguity(program):
    assert_reads_as_the_original(program, program.inserting(GOFUNC, program.words[GOFUNC]))


def test_without_gofunc_no_other_pointer_will_do(program):
    words = [*program.words[:GOFUNC], *program.decoys(), *program.words[GOFUNC + 1:]]
    assert_refused(program, program.with_words(words), "inline trees have an unknown layout")


def test_two_places_that_fit_are_not_chosen_from(program):
    trees = program.data[program.offset(program.words[GOFUNC]):][:program.words[END_OF_TABLES] - program.words[GOFUNC]]
    data = program.inserting(GOFUNC, program.words[TEXT])
    code = program.offset(program.words[TEXT])
    data[code:code + len(trees)] = trees
    assert_refused(program, data, "inline trees could be in any of 2 places")


def test_two_starts_of_the_code_are_not_chosen_from(program):
    shifted = [word + 64 for word in program.words[MIN_PC:TEXT + 1]]
    assert_refused(program, program.inserting(MIN_PC, *shifted), "module data has an unknown layout")


@pytest.mark.parametrize("version, release", [
    ("go1.28", "1.28"), ("go1.28rc1", "1.28"), ("devel go1.30-0a1b2c", "1.30"), ("go1.100.2 X:jsonv2", "1.100"),
    ("go2.0.1", "2.0"), ("go1.27.99", None), ("go1.9", None), ("unknown", None), ("", None)])
def test_a_newer_release_gets_a_warning(program, version, release):
    result = program.symbolize(program.with_version(version))
    warnings = [text for text in result.report["warnings"] if "newer" in text]
    assert [re.search(r"built with Go ([\d.]+), which is newer", text)[1] for text in warnings] == [release] * bool(
        release)
    assert all(text in result.stderr and program.name in text for text in warnings)
    assert result.module(program.name)["symbols"] == "go"


def test_a_newer_release_is_named_beside_its_unknown_layout(program):
    data = program.with_version("go1.28")
    data[program.offset(program.words[0])] = 0xf2
    result = program.symbolize(data)
    assert "layout" in result.module(program.name)["problem"]
    assert any("Go 1.28, which is newer" in text for text in result.report["warnings"])
