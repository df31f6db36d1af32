"""Names for the kernel, its modules and the vdso, and only from the kernel that was recorded."""
import os
from collections import Counter
from pathlib import Path

import pytest

from support import build_id, compile_c, convert, tool
from support.binaries import symbol_addresses
from support.perf_data import KERNEL_TEXT, Recording

KERNEL = "[kernel.kallsyms]"
MOVED = KERNEL_TEXT + 0x1e00000
MODULE = 0xffffffffc0100000
SIZE = 0x3000
ID = "12" * 20
KALLSYMS = """ffffffff81000000 T _text
ffffffff81000100 T _stext
ffffffff81001000 t __do_read
ffffffff81001000 T sys_read
ffffffff81002000 t schedule
ffffffff81002800 D a_table
ffffffff81003000 T _etext
ffffffffc0100000 t fs_open\t[my_fs]
ffffffffc0100080 t fs_close\t[my_fs]
"""


def kernel_recording(*offsets, start=MOVED, size=SIZE, release="1.0.0-test", **options):
    recording = Recording(release=release)
    recording.kernel(start, size, **options)
    for offset in offsets:
        recording.sample(start + offset)
    return recording


def saved(text=KALLSYMS, path="kallsyms"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())
    return path


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("args", [[], ["--no-symbolize"]])
def test_kallsyms_of_another_boot(newline, args):
    recording = kernel_recording(0x1000, 0x1fff, 0x2000, 0x2900)
    recording.kernel_module("/missing/my-fs.ko.xz", MODULE + 0x7000, 0x1000)
    recording.sample(MODULE + 0x7090)
    result = convert(recording, "--kallsyms", saved(KALLSYMS.replace("\n", newline)), *args)
    assert result.profile.leaves() == {"sys_read": 2, "schedule": 1, None: 1, "fs_close": 1}
    assert result.module(KERNEL)["symbols"] == "kallsyms"


@pytest.mark.parametrize("address, name", [("FFFFFFFF81001ABC", "odd"), ("0xffffffff81001abc", "odd"),
                                           ("  ffffffff81001abc", "odd"), ("1ffffffff81001abc", "sys_read"),
                                           ("ffffffff81001abg", "sys_read")])
def test_spellings_of_an_address(address, name):
    result = convert(kernel_recording(0x1abb, 0x1abc), "--kallsyms", saved(f"{KALLSYMS}{address} t odd\n"))
    assert result.profile.leaves() == Counter(["sys_read", name])


def test_stext_as_anchor():
    recording = kernel_recording(0xf00, size=SIZE - 0x100, symbol="_stext")
    assert convert(recording, "--kallsyms", saved()).profile.leaves() == {"sys_read": 1}


def test_unusable_kallsyms():
    hidden = "".join("0" * 16 + line[16:] for line in KALLSYMS.splitlines(keepends=True))
    for text, cause in ((hidden, "hidden"), (KALLSYMS.replace("81003000", "81004000"), "another kernel")):
        result = convert(kernel_recording(0x1000), "--kallsyms", saved(text))
        assert result.profile.leaves() == {None: 1}
        assert cause in result.module(KERNEL)["problem"]
    assert "--kallsyms" in convert(kernel_recording(0), "--kallsyms", saved("hello\n"), status=1).stderr
    assert "absent" in convert(kernel_recording(0), "--kallsyms", "absent", status=1).stderr


@pytest.mark.parametrize("module_start, name", [(MODULE, "fs_open"), (MODULE + 0x7000, None)])
def test_cached_kallsyms_names_modules_only_of_its_own_boot(module_start, name):
    saved(path=f"home/.debug/.build-id/{ID[:2]}/{ID[2:]}/kallsyms")
    recording = kernel_recording(0x1000, build_id=ID)
    recording.kernel_module("[my_fs]", module_start, 0x1000)
    recording.sample(module_start)
    assert convert(recording, env={"HOME": "home"}).profile.leaves() == {"sys_read": 1, name: 1}


def test_vmlinux():
    source = "void _text(void) {}\nint sys_read(int x) { return x + 1; }\n"
    vmlinux = compile_c("vmlinux", source, "-O0", "-nostdlib", "-static", f"-Wl,-e,_text,-Ttext={KERNEL_TEXT:#x}")
    offset = symbol_addresses(vmlinux)["sys_read"] - KERNEL_TEXT
    result = convert(kernel_recording(offset, build_id=build_id(vmlinux)), "--binary", vmlinux, "--strict")
    assert [(frame.function, frame.line) for frame in result.profile.samples[0].frames] == [("sys_read", 2)]
    result = convert(kernel_recording(offset, build_id=ID), "--binary", vmlinux)
    assert result.profile.leaves() == {None: 1}
    assert build_id(vmlinux) in result.module(KERNEL)["problem"]


def test_module_file():
    code = compile_c("fs.o", "int fs_open(int x) { return x; }\nint fs_close(int x) { return -x; }\n", "-c")
    tool("ld", "-r", "--build-id", "-o", "fs.ko", code)
    recording = kernel_recording()
    recording.kernel_module(os.path.abspath("fs.ko"), MODULE, 0x1000, build_id=build_id("fs.ko"))
    recording.sample(MODULE + symbol_addresses("fs.ko")["fs_close"])
    assert convert(recording).profile.leaves() == {"fs_close": 1}


def test_running_kernel_is_used_only_if_it_was_the_recorded_one():
    listed = {line.split()[2]: int(line.split()[0], 16) for line in Path("/proc/kallsyms").read_text().splitlines()}
    start = listed["_stext"] or KERNEL_TEXT
    size, offset = listed["_etext"] - listed["_stext"] or SIZE, listed["vfs_read"] - listed["_stext"]

    def leaves(**changes):
        facts = {"start": start, "size": size, "release": os.uname().release, "symbol": "_stext", **changes}
        return convert(kernel_recording(offset, **facts)).profile.leaves()

    assert leaves() == {"vfs_read" if listed["_stext"] else None: 1}  # an ordinary user may see only zeros
    for change in ({"release": "1.0"}, {"size": size + 16}, {"start": start + 0x200000}, {"build_id": ID}):
        assert leaves(**change) == {None: 1}, change


def test_own_vdso_is_used_only_if_it_was_the_recorded_one():
    line = next(line for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith("[vdso]"))
    start, end = (int(digits, 16) for digits in line.split()[0].split("-"))
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        Path("own.so").write_bytes(memory.read(end - start))
    offset = next(int(line.split()[0], 16) for line in tool("nm", "-D", "own.so").splitlines() if "getres" in line)

    def name(address=0x7fff00000000, release=os.uname().release, **options):
        recording = Recording(release=release, arch=os.uname().machine)
        recording.mmap("[vdso]", address, end - start, **options)
        recording.sample(address + offset)
        (leaf,) = convert(recording).profile.leaves()
        return leaf

    assert name(build_id=build_id("own.so"), release="1.0").endswith("clock_getres")
    assert name().endswith("clock_getres")
    assert [name(build_id=ID), name(release="1.0"), name(address=0xf7000000)] == [None] * 3
