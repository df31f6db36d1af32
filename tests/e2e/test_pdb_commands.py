"""addr2line-pdb and nm-pdb, on their own and under gperftools' pprof script."""
import os
import re
import select
import subprocess
from pathlib import Path

import pytest

from support import BUILD, need, run, tool
from support.commands import invocation
from support.tools import HANG_SECONDS
from support.windows import C_SOURCE, MARK, clang_dll, inline_chain, line, mark, mingw_dll, need_msvc_demangling


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return clang_dll(tmp_path_factory.mktemp("msvc") / "app.dll")


def addr2line(*args, **options):
    return run(*args, command="addr2line-pdb", **options).stdout.decode().splitlines()


def nm(*args):
    lines = run(*args, command="nm-pdb").stdout.decode().splitlines()
    rows = [re.fullmatch(r"([0-9a-f]+) (\w) (.+)", text).groups() for text in lines]
    return [(int(address, 16), kind, name) for address, kind, name in rows]


def chain_lines(image):
    return [text for name, at, _ in inline_chain(C_SOURCE) for text in (name, f"{image.with_suffix('.c')}:{at}")]


@pytest.mark.parametrize("suffix", [".dll", ".pdb"])
def test_flags(image, suffix):
    file, address, full = image.with_suffix(suffix), f"{mark(image, 1):x}", chain_lines(image)
    assert addr2line("-e", file, address) == full[1:2]
    assert addr2line("-f", "-e", file, "0x" + address) == full[:2]
    assert addr2line("-i", "-e", file, address) == full[1::2]
    assert addr2line("-fCia", "-e", file, address) == [f"0x{address:0>16}", *full]
    assert addr2line("--functions", "--demangle", "--inlines", "--addresses", f"--exe={file}", address)[1:] == full


def test_unknown_addresses(image):
    beyond = f"{(1 << 32) + mark(image, 1):x}"
    assert addr2line("-f", "-i", "-e", image, "0", "ffffff", beyond, "junk") == ["??", "??:0"] * 4


def test_standard_input_with_crlf(image):
    asked = f"{mark(image, 1):016x}\r\n0\r\n0x{mark(image, 1):X}".encode()
    known = chain_lines(image)[:2]
    assert addr2line("--demangle", "-f", "-C", "-e", image, stdin=asked) == [*known, "??", "??:0", *known]


def test_each_address_is_answered_at_once(image):
    with subprocess.Popen(**invocation("addr2line-pdb", "-e", image), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as child:
        for number in (3, 1, 2):
            child.stdin.write(b"%x\n" % mark(image, number))
            assert select.select([child.stdout], [], [], HANG_SECONDS)[0]
            assert child.stdout.readline().endswith(b"app.c:%d\n" % line(C_SOURCE, f"mark{number}"))
    assert child.returncode == 0


def test_mingw_image():
    image = mingw_dll("gnu.dll", "-g")
    assert addr2line("-f", "-i", "-e", image, f"{mark(image, 1):x}") == chain_lines(image)
    base = int(re.search(r"ImageBase\s+(\w+)", tool("x86_64-w64-mingw32-objdump", "-p", image)).group(1), 16)
    listed = re.findall(r"(\w+) [Tt] (outer|hidden)$", tool("x86_64-w64-mingw32-nm", image), re.M)
    assert len(listed) == 2
    assert {(int(address, 16) - base, name) for address, name in listed} <= {(row[0], row[2]) for row in nm(image)}


@pytest.mark.parametrize("suffix", [".dll", ".pdb"])
def test_nm(image, suffix):
    rows = nm(image.with_suffix(suffix))
    assert [row[0] for row in rows] == sorted(row[0] for row in rows)
    code = [(address, name) for address, kind, name in rows if kind in "Tt"]
    assert sorted(name for _, name in code) == ["hidden", "outer"]
    for number, name in [(1, "outer"), (2, "hidden"), (3, "outer")]:
        assert max(row for row in code if row[0] <= mark(image, number))[1] == name


def test_demangling_is_asked_for():
    need_msvc_demangling()
    image = clang_dll("bare.dll", MARK + "namespace geo { EXPORT void area(int) { MARK(1); } }", suffix=".cc", link=[])
    for flags, name in [([], "?area@geo@@YAXH@Z"), (["-C"], "geo::area"), (["--demangle"], "geo::area")]:
        assert nm(*flags, image) == [(0x1000, "T", name)]
        assert addr2line("-f", *flags, "-e", image, f"{mark(image, 1):x}")[0] == name


@pytest.mark.parametrize("command,flags", [("addr2line-pdb", ["-e"]), ("nm-pdb", [])])
def test_failures_name_the_file(command, flags):
    Path("text.pdb").write_text("not a PDB")
    for name in ("text.pdb", "missing.pdb"):
        result = run(*flags, name, command=command, status=1)
        assert name in result.stderr and not result.stdout
    run(command=command, status=2)


def test_the_probes_of_google_pprof(image):
    assert addr2line("--help")
    assert addr2line("--demangle", "-f", "-C", "-e", image, "-i", "--help")


@pytest.mark.linux_only("the script runs in Linux's Perl, which starts the Linux commands")
def test_under_google_pprof(image):
    Path("app.heap").write_text(f"""heap profile:      3:     3072 [     3:     3072] @ heapprofile
     1:     1024 [     1:     1024] @ {mark(image, 3):#x}
     2:     2048 [     2:     2048] @ {mark(image, 2):#x} {mark(image, 3) + 1:#x}

MAPPED_LIBRARIES:
""".replace("\n", "\r\n"))
    text = tool("google-pprof", "--text", "--lines", "--show_bytes", image, Path("app.heap").absolute(),
                env={"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"})
    rows = re.findall(r"^ *(\d+) .*% +(\d+) +\S+% (\w+) .*app\.c:(\d+)$", text, re.M)
    assert rows == [("2048", "2048", "hidden", str(line(C_SOURCE, "mark2"))),
                    ("1024", "3072", "outer", str(line(C_SOURCE, "mark3")))], text


@pytest.mark.linux_only("the script runs in Linux's Perl, which starts the Linux commands")
def test_libraries_under_google_pprof(image):
    """The script adds objdump's idea of where .text lies to a library's addresses, unless it gets no answer."""
    gnu = mingw_dll("gnu.dll", "-g", source=C_SOURCE.replace("hidden", "gnu_hidden"))
    Path("app.heap").write_text(f"""heap profile:      3:     3072 [     3:     3072] @ heapprofile
     1:     1024 [     1:     1024] @ {0x10000000 + mark(image, 2):#x}
     2:     2048 [     2:     2048] @ {0x20000000 + mark(gnu, 2):#x}

MAPPED_LIBRARIES:
10000000-10100000 r-xp 00000000 00:00 0           {image}
20000000-20100000 r-xp 00000000 00:00 0           {gnu}
""".replace("\n", "\r\n"))
    text = tool("google-pprof", f"--tools=objdump:{need('true')},/usr/bin/,{BUILD}/", "--text", "--show_bytes",
                clang_dll("main.exe"), Path("app.heap").absolute())
    assert re.findall(r"^ *(\d+) .*% (\w+)", text, re.M) == [("2048", "gnu_hidden"), ("1024", "hidden")], text
