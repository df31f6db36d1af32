"""The symbols that a Windows image holds itself: DWARF, Go's tables, COFF symbols and exports."""
import struct
from pathlib import Path

import pytest

from support import fixup, tool
from support.windows import (C_SOURCE, GO_SOURCE, MARK, chain, clang_dll, code_section, go_exe, inline_chain, line,
                             mark, mingw_dll, need_msvc_demangling, profile_of, resolve)

MACHINES = ["i686", "x86_64", "aarch64"]


def names(image, *marks):
    found, module = resolve(image, [mark(image, number) for number in marks])
    return [[frame.function for frame in frames] for frames in found], module["symbols"]


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5"])
def test_mingw_dwarf(flags):
    image = mingw_dll("gnu.dll", *flags.split())
    (inlined, local), module = resolve(image, [mark(image, 1), mark(image, 2)])
    assert chain(inlined) == inline_chain(C_SOURCE)
    assert chain(local) == [("hidden", line(C_SOURCE, "mark2"), line(C_SOURCE, "hidden"))]
    assert {frame.file for frame in inlined} == {str(image.with_suffix(".c"))}
    assert (module["symbols"], module["match"], module["problem"]) == ("dwarf", "unverified", None)


def test_dwarf_in_a_32_bit_image():
    image = clang_dll("gnu.dll", machine="i686", flags=["-gdwarf"], link=["/debug:dwarf"])
    (frames,), module = resolve(image, [mark(image, 1)])
    assert (chain(frames), module["symbols"]) == (inline_chain(C_SOURCE), "dwarf")


@pytest.mark.parametrize("strip,hidden,source", [
    ("--strip-debug", ["hidden"], "coff"), ("--discard-all", [], "coff"), ("--strip-all", [], "exports")])
def test_stripped_mingw(strip, hidden, source):
    image = mingw_dll("gnu.dll")
    tool("x86_64-w64-mingw32-strip", "--strip-debug", strip, image)
    assert names(image, 1, 2, 3) == ([["outer"], hidden, ["outer"]], source)


@pytest.mark.parametrize("machine", ["amd64", "386"])
@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_go(machine, flags):
    image = go_exe("app.exe", f"-ldflags={flags}", machine=machine)
    (frames,), module = resolve(image, [mark(image, 1)])
    assert chain(frames) == inline_chain(GO_SOURCE, ["main.inner", "main.middle", "main.outer"])
    assert {Path(frame.file).name for frame in frames} == {"main.go"}
    assert (module["symbols"], module["problem"]) == ("go", None)


def test_go_falls_back_on_its_compressed_dwarf():
    image = go_exe("app.exe")
    data = image.read_bytes()
    assert b".zdebug_info" in data
    image.write_bytes(data.replace(b"\xf1\xff\xff\xff\0\0\1\x08", b"\xe0\xff\xff\xff\0\0\1\x08"))
    (frames,), module = resolve(image, [mark(image, 1)])
    assert chain(frames) == inline_chain(GO_SOURCE, ["main.inner", "main.middle", "main.outer"])
    assert module["symbols"] == "dwarf"


NEIGHBOURS = MARK + """
#define LOCAL __attribute__((noinline))
volatile int sink;
__declspec(dllexport) int exported_data = 1;
EXPORT void leaf(int n) { if (n) { sink = n; MARK(1); } else { sink = 7; MARK(2); } }
LOCAL void after_leaf(void) { MARK(3); }
EXPORT void tail_caller(void) { MARK(4); after_leaf(); }
LOCAL void after_tail_caller(void) { MARK(5); }
EXPORT void caller(void) { after_tail_caller(); MARK(6); }
LOCAL void after_caller(void) { caller(); MARK(7); }
"""


@pytest.mark.parametrize("machine", MACHINES)
def test_exports_never_name_a_neighbour(machine):
    image = clang_dll("bare.dll", NEIGHBOURS, machine, link=["/opt:noref"])
    assert names(image, *range(1, 8)) == ([["leaf"], ["leaf"], [], ["tail_caller"], [], ["caller"], []], "exports")


COLD_PART = r"""__asm__(
".text\n .globl split\n split: push %rbx; pop %rbx; ret\n"
"other: testl $0x5eed0001, %eax; ret\n"
"cold: testl $0x5eed0002, %eax; ret\n end:\n"
".section .xdata, \"dr\"\n .p2align 2\n plain: .long 1\n chained: .long 0x21\n .rva split, other, plain\n"
".section .pdata, \"dr\"\n .rva split, other, plain, other, cold, plain, cold, end, chained\n");
"""


def test_an_export_names_its_cold_part():
    image = clang_dll("bare.dll", COLD_PART, link=["/export:split"])
    assert names(image, 1, 2) == ([[], ["split"]], "exports")


@pytest.mark.parametrize("link,source", [([], "exports"), (["/debug:symtab"], "coff")])
def test_x86_decoration_is_removed(link, source):
    image = clang_dll("bare.dll", MARK + """
        EXPORT void plain(int a) { MARK(1); }
        EXPORT void __stdcall standard(int a, int b) { MARK(2); }
        EXPORT void __fastcall fast(int a, int b) { MARK(3); }
        EXPORT void __vectorcall vector(int a) { MARK(4); }
        EXPORT void _underscored(void) { MARK(5); }
    """, "i686", link=link)
    assert names(image, 1, 2, 3, 4, 5) == ([["plain"], ["standard"], ["fast"], ["vector"], ["_underscored"]], source)


def test_msvc_names_are_demangled():
    need_msvc_demangling()
    image = clang_dll("bare.dll", MARK + """
        namespace geo {
        struct Point {};
        template <class T> struct Box { EXPORT Box(); EXPORT int operator+(T) const; };
        template <class T> Box<T>::Box() { MARK(1); }
        template <class T> int Box<T>::operator+(T) const { MARK(2); return 1; }
        template struct Box<Point>;
        EXPORT const char *area(int, Point *) { MARK(3); return 0; }
        }
    """, suffix=".cc", link=[])
    found, _ = resolve(image, [mark(image, number) for number in (1, 2, 3)])
    assert [frame.function for frame, in found] == [
        "geo::Box<geo::Point>::Box<geo::Point>", "geo::Box<geo::Point>::operator+", "geo::area"]
    assert found[2][0].system_name == "?area@geo@@YAPEBDHPEAUPoint@1@@Z"


def exploding_name():
    """Each level repeats the one inside it ten times."""
    argument = "H"
    for _ in range(30):
        argument = f"V?$a@{argument}{'V1@' * 9}@@"
    return f"??$f@{argument}@@YAXXZ"


@pytest.mark.parametrize("name", [exploding_name(), "?f@@YAX" + "PEA" * 2000 + "H@Z", "?f@@YAX" + "PEA" * 1300, "?"],
                         ids=["exploding", "long", "deep", "empty"])
def test_unreasonable_msvc_names_stay_as_they_are(name):
    source = MARK + f'EXPORT void f(void) __asm__("{name}");\nvoid f(void) {{ MARK(1); }}'
    assert names(clang_dll("bare.dll", source, link=[]), 1) == ([[name]], "exports")


def test_damaged_images_end_cleanly():
    image = clang_dll("bare.dll", NEIGHBOURS, link=["/debug:symtab"])
    sound, (start, code) = image.read_bytes(), code_section(image)
    damaged = [sound[:size] for size in range(0, len(sound), 97)]
    damaged += [sound[:at] + struct.pack("<I", value) + sound[at + 4:]
                for at in range(0, len(sound) - 4, 4) if any(sound[at:at + 4]) for value in (0xffffffff, 0x1001)]
    for index, data in enumerate(damaged):
        Path(f"{index}.dll").write_bytes(data)
    modules = [(Path(f"{index}.dll").absolute(), "", [start, start + len(code) - 1]) for index in range(len(damaged))]
    result = fixup(profile_of(*modules))
    assert result.report["samples"]["written"] == 2 * len(damaged)
    assert {module["symbols"] for module in result.report["modules"]} >= {"coff", None}
