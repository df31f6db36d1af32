"""
Builds Windows binaries whose source marks places in the code, so that the source alone says what is there.
MARK(n) puts the constant 0x5eed0000 + n into an instruction, and a comment `// @name` names its line.
"""
import re
import struct
from pathlib import Path

import pytest

from .commands import fixup, run
from .pprof import Location, Mapping
from .pprof_writer import Row, encode
from .tools import CACHE, compile_go, need, tool

MINGW = "x86_64-w64-mingw32-gcc"

MARK = r"""
#ifdef __aarch64__
#define MARK(n) __asm__ volatile(".long 0x5eed0000 + " #n)
#else
#define MARK(n) __asm__ volatile("testl $0x5eed0000 + " #n ", %eax")
#endif
#define USE_STACK volatile int local = 0
#define INLINE static inline __attribute__((always_inline))
#define EXPORT __declspec(dllexport) __attribute__((noinline))
"""

C_SOURCE = MARK + """
volatile int sink;
INLINE void inner(void) { // @inner
    sink = 1;
    MARK(1); // @mark1
}
INLINE void middle(void) { // @middle
    sink = 2;
    inner(); // @call_inner
    sink = 3;
}
static __attribute__((noinline)) void hidden(void) { // @hidden
    USE_STACK;
    MARK(2); // @mark2
}
EXPORT void outer(void) { // @outer
    USE_STACK;
    middle(); // @call_middle
    hidden();
    MARK(3); // @mark3
}
"""

CPP_SOURCE = MARK + """
volatile int sink;
namespace geo {
template <class T> INLINE void inner() { // @inner
    sink = 1;
    MARK(1); // @mark1
}
struct Box {
    __attribute__((always_inline)) void middle() { // @middle
        sink = 2;
        inner<int>(); // @call_inner
        sink = 3;
    }
    EXPORT void outer(int);
};
void Box::outer(int n) { // @outer
    USE_STACK;
    middle(); // @call_middle
}
}
"""

GO_SOURCE = """package main

var sink int32

func inner() { // @inner
    sink = 0x5eed0001 // @mark1
}

func middle() { // @middle
    inner() // @call_inner
}

//go:noinline
func outer() { // @outer
    middle() // @call_middle
}

func main() { outer() }
"""


def line(source, name):
    found, = [number for number, text in enumerate(source.splitlines(), 1) if text.endswith(f"// @{name}")]
    return found


def inline_chain(source, names=("inner", "middle", "outer")):
    """What belongs at mark 1: (function, line, start line), innermost first."""
    places = [("mark1", "inner"), ("call_inner", "middle"), ("call_middle", "outer")]
    return [(name, line(source, at), line(source, start)) for name, (at, start) in zip(names, places)]


def chain(frames):
    return [(frame.function, frame.line, frame.start_line) for frame in frames]


def code_section(image):
    """The RVA and bytes of .text."""
    data = Path(image).read_bytes()
    size, rva, _, offset = struct.unpack_from("<4I", data, data.index(b".text\0\0\0") + 8)
    return rva, data[offset:offset + size]


def mark(image, number):
    """An RVA inside that mark's instruction."""
    rva, code = code_section(image)
    constant = struct.pack("<I", 0x5eed0000 + number)
    assert code.count(constant) == 1
    return rva + code.index(constant)


def pdb_id(image):
    """From llvm-readobj's view of the RSDS record."""
    text = tool(need("llvm-readobj-19", "llvm-readobj"), "--coff-debug-directory", image)
    stored = re.search(r"PDBGUID: (.*)", text).group(1)
    digits = re.sub(r"[^0-9A-F]", "", stored).lower()
    if stored.startswith("("):  # older releases print the bytes in the file's order
        digits = "%08x%04x%04x" % struct.unpack("<IHH", bytes.fromhex(digits[:16])) + digits[16:]
    return digits + "%x" % int(re.search(r"PDBAge: (\d+)", text).group(1))


def _save(image, suffix, source):
    image = Path(image).absolute()
    image.parent.mkdir(parents=True, exist_ok=True)
    image.with_suffix(suffix).write_text(source)
    return image, image.with_suffix(suffix)


def link_dll(image, *flags):
    tool("lld-link", "/dll", "/noentry", "/nodefaultlib", f"/out:{image}", *flags, image.with_suffix(".obj"))
    return image


def clang_dll(image, source=C_SOURCE, machine="x86_64", suffix=".c", link=("/debug",), flags=("-g", "-gcodeview")):
    """The PDB lies beside it, and the image knows only that file's base name."""
    image, path = _save(image, suffix, source)
    tool("clang", f"--target={machine}-pc-windows-msvc", "-O2", *flags, "-c", path,
         "-o", image.with_suffix(".obj"))
    return link_dll(image, "/pdbaltpath:%_PDB%", *link)


def mingw_dll(image, *flags, source=C_SOURCE):
    image, path = _save(image, ".c", source)
    tool(MINGW, "-O2", "-shared", *flags, path, "-o", image)
    return image


def go_exe(image, *flags, machine="amd64"):
    return compile_go(image, GO_SOURCE, *flags, env={"GOOS": "windows", "GOARCH": machine})


def rust_dll(image, source):
    target = "x86_64-pc-windows-msvc"
    libraries = sorted(CACHE.glob(f"rust-*/lib/rustlib/{target}"))
    if not libraries:
        pytest.skip(f"needs Rust for {target}, which scripts/test installs")
    image, path = _save(image, ".rs", source)
    tool(libraries[-1].parents[2] / "bin" / "rustc", "--target", target, "--crate-type=cdylib", "--edition=2021", "-O",
         "-g", "-Cpanic=abort", "-Clinker=lld-link", "-Clink-args=/noentry /nodefaultlib", path, "-o", image)
    return image


def profile_of(*modules):
    """Each module is (path, build id, RVAs), and is loaded away from its preferred base. One sample for each RVA."""
    rows = []
    for index, (path, identity, rvas) in enumerate(modules, 1):
        start = 0x7ff000000000 + (index << 28)
        mapping = Mapping(str(path), identity, start, start + (1 << 24), 0, False, False, False, False)
        rows += [Row((Location(mapping, start + rva, ()),), (1, 1)) for rva in rvas]
    return encode(rows)


def frames_by_place(result):
    """By the module's base name and the RVA."""
    return {(re.split(r"[\\/]", entry.path)[-1], entry.address - entry.mapping.start): entry.frames
            for sample in result.profile.samples for entry in sample.locations}


def resolve(image, rvas, *options, identity=""):
    """Through pprof-fixup: the frames at each RVA, and the module's entry in the report."""
    result = fixup(profile_of((image.name, identity, rvas)), *(options or ("--binary", image)))
    found = frames_by_place(result)
    return [found[image.name, rva] for rva in rvas], result.module(image.name)


def need_msvc_demangling():
    if b"msvc-demangle" not in run("--version").stdout:
        pytest.skip("needs a build with the msvc_demangle feature")
