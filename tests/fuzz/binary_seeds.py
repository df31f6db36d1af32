"""Seeds for the parsers of binaries and debug files. They are built without a C library, to be small."""
import lzma
import struct
from pathlib import Path

from support import compile_c, msf, need, switches, tool, windows

ELF_SOURCE = """
extern "C" void imported(int);
volatile int sink;
namespace geo {
template <class T> static inline __attribute__((always_inline)) void inner(T n) { while (sink < n) imported(n); }
struct Box { __attribute__((always_inline)) void middle(int n) { sink = 2; inner(n); sink = 3; } };
namespace { __attribute__((noinline)) void hidden(int n) { imported(*(volatile char *)__builtin_alloca(n)); } }
void outer(int n) { Box().middle(n); hidden(n); [n]() __attribute__((noinline)) { imported(n); }(); }
}
"""


def library(name, *flags, compiler="g++"):
    if "clang" in compiler:
        flags += ("-fuse-ld=lld",)
    return compile_c(name, ELF_SOURCE, "-shared", "-fPIC", "-nostdlib", "-fno-exceptions",
                     "-Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro", *flags, compiler=compiler)


def copied(binary, *options):
    tool(need("llvm-objcopy-19", "llvm-objcopy"), *options, binary, "copy")
    return Path("copy").read_bytes()


def with_own_package(version):
    """The target offers the input as its own .dwp."""
    binary = library("split.o", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", compiler="clang++")
    objcopy = need("llvm-objcopy-19", "llvm-objcopy")
    tool("ld.lld", "-shared", "-N", binary, "-o", "linked")
    tool(need("llvm-dwp-19", "llvm-dwp"), binary.with_suffix(".dwo"), "-o", "package")
    names = [word for word in tool("readelf", "-SW", "package").split() if word.startswith(".debug_")]
    tool(objcopy, *(f"--dump-section={name}=part{name}" for name in names), "package", "copy")
    return copied("linked", *(f"--add-section={name}=part{name}" for name in names))


def elf_files():
    for version in (2, 4, 5):
        yield library("gcc", f"-gdwarf-{version}", "-ffunction-sections", "-fcf-protection").read_bytes()
    plain = library("plain")
    yield copied(plain, "--compress-debug-sections=zlib")
    tool("objcopy", "--compress-debug-sections=zlib-gnu", plain, "old")
    yield Path("old").read_bytes()
    yield copied(plain, "--only-keep-debug")
    Path("mini.xz").write_bytes(lzma.compress(copied(plain, "--strip-debug"), preset=0))
    yield copied(plain, "--strip-all", "--add-section=.gnu_debugdata=mini.xz")
    yield library("object", "-c").read_bytes()
    for target, *flags in [("x86_64", "-gdwarf-5", "-gdwarf64"), ("i686", "-gdwarf-4"), ("powerpc64", "-gdwarf-5"),
                           ("aarch64", "-gdwarf-5", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")]:
        yield library(target, f"--target={target}-linux-gnu", "-ffunction-sections", *flags,
                      compiler="clang++").read_bytes()
    yield from map(with_own_package, (4, 5))


def _pc_values(*runs):
    """Each run is (value, bytes of code), both small."""
    table, last = b"", -1
    for value, length in runs:
        table += bytes([2 * (value - last) if value >= last else 2 * (last - value) - 1, length])
        last = value
    return table + b"\0"


def go_tables(has_start_lines, word):
    """Two functions, each with an inlined call, in the layout that fuzz_go_tables reads. Go's own are too large."""
    text, header, function_data, module, size = 0x1000, 0x2000, 0x8000, 0x9000, 32
    names = b"\0runtime.deferreturn\0main.outer\0main.inner\0"
    tables = [_pc_values((0, 4), (24, 28)), _pc_values((0, size)), _pc_values((7, 8), (3, 8), (9, 16)),
              _pc_values((-1, 8), (0, 8), (-1, 16))]
    frame_sizes, files, lines, inline_indexes = (1 + len(b"".join(tables[:count])) for count in range(4))

    def words(*values):
        return struct.pack(f"<{len(values)}{word}", *values)

    def record(entry, name, kind):
        return (struct.pack("<II8x5I", entry, names.index(name), frame_sizes, files, lines, 3, 0)
                + struct.pack("<I", 6) * has_start_lines + struct.pack("<BBxB8xI12xI", kind, 0, 4, inline_indexes, 0))

    records = [record(0, b"runtime.", 22), record(size, b"main.outer", 0)]
    parts = [names, struct.pack("<I", 1), b"\0main.go\0", b"\0" + b"".join(tables),
             struct.pack("<5I", 0, 20, size, 20 + len(records[0]), 2 * size) + b"".join(records)]
    starts = [8 + len(words(*range(8))) + len(b"".join(parts[:count])) for count in range(len(parts))]
    table = struct.pack("<IxxBB", 0xfffffff0 + has_start_lines, 1, len(words(0))) + words(2, 1, text, *starts)
    inner = names.index(b"main.inner")
    call = struct.pack("<4x3I", inner, 4, 2) if has_start_lines else struct.pack("<h10xII", -1, inner, 4)
    fields = [header, header + starts[0], *[0] * 18, text, text + 2 * size, text, *[0] * (15 + 2 * has_start_lines)]
    regions = [(header, False, table + b"".join(parts)), (function_data, False, call),
               (module, True, words(*fields, function_data))]
    return struct.pack("<Q", text) + b"".join(
        struct.pack("<QII", address, is_writable, len(content)) + content for address, is_writable, content in regions)


X86_SOURCE = """
__declspec(dllimport) int imported(int);
static __attribute__((noinline)) int hidden(int n) { return imported(n) + 1; }
__declspec(dllexport) int choose(int n) {
    switch (n) { case 0: return hidden(n); case 1: return imported(3); case 2: n = hidden(7); case 3: n *= n;
                 case 4: return hidden(n) + hidden(n + 1); }
    return 0;
}
"""


def x86_images():
    """With an import and a jump table; with and without frames, and COFF symbols."""
    windows.clang_dll("lib.dll", "__declspec(dllexport) int imported(int n) { return n; }", "i686")
    Path("x86.c").write_text(X86_SOURCE)
    for frames in ("-fomit-frame-pointer", "-fno-omit-frame-pointer"):
        tool("clang", "--target=i686-pc-windows-msvc", "-O1", frames, "-c", "x86.c", "-o", "x86.obj")
        for symbols in ("/debug:symtab", "/opt:noref"):
            yield windows.link_dll(Path("x86.dll").absolute(), "lib.lib", symbols).read_bytes()


def binary_seeds():
    images = [windows.clang_dll(f"{machine}.dll", machine=machine) for machine in ("x86_64", "i686", "aarch64")]
    images.append(windows.clang_dll("classes.dll", windows.CPP_SOURCE, suffix=".cc"))
    streams = [msf.streams_of(image.with_suffix(".pdb").read_bytes()) for image in images]
    return {
        "elf": list(elf_files()),
        "flow-graphs": [switches.build(target).read_bytes() for target in switches.TARGETS],
        "go": [go_tables(has_start_lines, word) for has_start_lines in (False, True) for word in "IQ"],
        "pdb": [*map(msf.msf, streams),
                *(msf.msfz(streams[-1], codec, chunk_size=1000) for codec in (msf.PLAIN, msf.ZSTD, msf.DEFLATE))],
        "pe": [image.read_bytes() for image in [*images, windows.mingw_dll("mingw.dll", "-g", "-nostdlib")]],
        "x86-code": list(x86_images())}
