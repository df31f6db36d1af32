"""PDBs that are built here, from sources that say what belongs at each marked address."""
import struct
from pathlib import Path

import pytest

from support import fixup
from support.windows import (C_SOURCE, CPP_SOURCE, GO_SOURCE, chain, clang_dll, frames_by_place, go_exe, inline_chain,
                             line, mark, mingw_dll, pdb_id, profile_of, resolve, rust_dll)

RUST_SOURCE = """#![no_std]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }

mod shapes {
    #[inline(always)]
    pub fn inner() { // @inner
        unsafe { core::arch::asm!("test eax, 0x5eed0001") } // @mark1
    }
    #[inline(always)]
    pub fn middle() { // @middle
        inner(); // @call_inner
    }
    #[inline(never)]
    pub fn outer() { // @outer
        unsafe { core::arch::asm!("nop") }
        middle(); // @call_middle
    }
}

#[no_mangle]
pub extern "C" fn entry() { shapes::outer() }
"""


def check_c_fixture(image):
    found, module = resolve(image, [mark(image, number) for number in (1, 2, 3)], identity=pdb_id(image))
    assert [chain(frames) for frames in found] == [
        inline_chain(C_SOURCE),
        [("hidden", line(C_SOURCE, "mark2"), line(C_SOURCE, "hidden"))],
        [("outer", line(C_SOURCE, "mark3"), line(C_SOURCE, "outer"))]]
    assert {frame.file for frames in found for frame in frames} == {str(image.with_suffix(".c"))}
    assert (module["symbols"], module["match"], module["problem"]) == ("pdb", "verified", None)


@pytest.mark.parametrize("machine", ["i686", "x86_64", "aarch64"])
def test_c(machine):
    check_c_fixture(clang_dll("app.dll", machine=machine))


@pytest.mark.parametrize("size", [8192, 16384, 32768])
def test_large_pages(size):
    image = clang_dll("app.dll", link=["/debug", f"/pdbpagesize:{size}"])
    assert struct.unpack_from("<I", image.with_suffix(".pdb").read_bytes(), 32) == (size,)
    check_c_fixture(image)


@pytest.mark.parametrize("machine", ["i686", "x86_64", "aarch64"])
def test_cpp_names_are_qualified(machine):
    image = clang_dll("app.dll", CPP_SOURCE, machine, suffix=".cc")
    (frames,), _ = resolve(image, [mark(image, 1)])
    # clang leaves template arguments out of the records of inlined functions.
    assert chain(frames) == inline_chain(CPP_SOURCE, ["geo::inner", "geo::Box::middle", "geo::Box::outer"])


def test_without_a_prologue_the_start_line_is_the_first_statement():
    """clang's line table then has no entry for the opening brace."""
    source = C_SOURCE.replace("    USE_STACK;", "    sink = 4;")
    image = clang_dll("app.dll", source)
    (frames,), _ = resolve(image, [mark(image, 2)])
    assert chain(frames) == [("hidden", line(source, "mark2"), line(source, "hidden") + 1)]


def test_rust():
    image = rust_dll("app.dll", RUST_SOURCE)
    (frames,), module = resolve(image, [mark(image, 1)], identity=pdb_id(image))
    assert chain(frames) == inline_chain(RUST_SOURCE, [f"app::shapes::{name}" for name in ("inner", "middle", "outer")])
    assert {Path(frame.file).name for frame in frames} == {"app.rs"}
    assert (module["symbols"], module["match"]) == ("pdb", "verified")


def test_a_pdb_of_another_build_is_not_used():
    image, other = clang_dll("new/app.dll"), clang_dll("old/app.dll", C_SOURCE.replace("hidden", "stale"))
    other.with_suffix(".pdb").replace(image.with_suffix(".pdb"))
    rvas = [mark(image, 2), mark(image, 3)]
    result = fixup(profile_of(("app.dll", pdb_id(image), rvas)), "--binary", image)
    found = frames_by_place(result)
    assert [chain(found["app.dll", rva]) for rva in rvas] == [[], [("outer", 0, 0)]]
    assert pdb_id(image) != pdb_id(other)
    assert pdb_id(image) in result.stderr and pdb_id(other) in result.stderr


def test_an_image_of_another_build_is_not_used():
    image, other = clang_dll("new/app.dll"), clang_dll("old/app.dll", C_SOURCE.replace("hidden", "stale"))
    found, module = resolve(image, [mark(image, 3)], "--binary", other, identity=pdb_id(image))
    assert (found, module["match"]) == ([()], "mismatched")


def test_one_profile_mixes_all_kinds():
    folder = Path("my bïn")
    images = [clang_dll(folder / "msvc.dll"), mingw_dll(folder / "gnu.dll", "-g"),
              clang_dll(folder / "bare.dll", link=[]), go_exe(folder / "app.exe", "-ldflags=-s -w")]
    modules = [(rf"C:\Program Files\{image.name.upper()}", "", [mark(image, 1)]) for image in images]
    result = fixup(profile_of(*modules), "--symbol-path", folder)
    found = frames_by_place(result)
    assert [chain(found[image.name.upper(), mark(image, 1)]) for image in images] == [
        inline_chain(C_SOURCE), inline_chain(C_SOURCE), [("outer", 0, 0)],
        inline_chain(GO_SOURCE, ["main.inner", "main.middle", "main.outer"])]
    assert [result.module(path)["symbols"] for path, _, _ in modules] == ["pdb", "dwarf", "exports", "go"]


def test_gperftools_heap_profile_from_windows():
    msvc, gnu = clang_dll("msvc.dll"), mingw_dll("gnu.dll", "-g", source=C_SOURCE.replace("hidden", "gnu_hidden"))
    Path("app.heap").write_text(f"""heap profile:      3:     3072 [     3:     3072] @ heapprofile
     1:     1024 [     1:     1024] @ {0x7ff810000001 + mark(msvc, 2):#x} {0x7ff820000001 + mark(gnu, 1):#x}
     2:     2048 [     2:     2048] @ {0x7ff820000001 + mark(gnu, 2):#x} {0x7ff810000001 + mark(msvc, 1):#x}

MAPPED_LIBRARIES:
7ff810000000-7ff810100000 r-xp 00000000 00:00 0           C:\\Program Files\\App\\MSVC.dll
7ff820000000-7ff820100000 r-xp 00000000 00:00 0           C:\\Program Files\\App\\gnu.DLL
""".replace("\n", "\r\n"))
    samples = fixup("app.heap").profile.samples
    start = line(C_SOURCE, "mark2"), line(C_SOURCE, "hidden")
    assert {sample.values[-1]: chain(sample.frames) for sample in samples} == {
        1024: [("hidden", *start), *inline_chain(C_SOURCE)], 2048: [("gnu_hidden", *start), *inline_chain(C_SOURCE)]}
