"""What a static tarball holds."""
import os
import re
import tarfile

from support import TESTDATA, tool
from support.fleet import fleet
from tarballs import ARM64, COMMANDS, NATIVE, each_tarball, licensed_sources, referred_licences

LIBRARIES = """bzip2 c-ares cjson curl elfutils gcc glibc libarchive libdeflate libiberty libzstd llvm-toolchain mbedtls
               nettle protobuf-c xz-utils zlib zycore-c zydis""".split()


@each_tarball
def test_commands_are_static_and_have_every_feature(tarball):
    assert sorted(path.name for path in (tarball.folder / "bin").iterdir()) == [*COMMANDS, "topprof-fleet"]
    for program in [*(f"bin/{command}" for command in COMMANDS), "libexec/topprof/perf_to_profile"]:
        headers = tool("readelf", "--file-header", "--segments", "--dynamic", tarball.folder / program)
        assert "INTERP" not in headers and "NEEDED" not in headers
        assert tarball != ARM64 or "AArch64" in headers
    for command in COMMANDS:
        assert tarball.run_alone(command, "--version").stdout.startswith(command.encode())
        assert (tarball.folder / f"share/man/man1/{command}.1").exists()
    assert b"features: libarchive libcurl msvc-demangle\n" in tarball.run("perf2pprof", "--version").stdout


def test_the_manual_has_what_it_links_to():
    links = [link for page in (NATIVE.folder / "docs").glob("*.md")
             for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert "../examples/fleet.sh" in links and os.access(NATIVE.folder / "examples/fleet.sh", os.X_OK)
    assert [link for link in links if not (NATIVE.folder / "docs" / link).exists()] == []


def test_the_fleet_ships_the_static_commands():
    words = [TESTDATA / "demo/demo.data", "--binary", TESTDATA / "demo/demo"]
    result = fleet(*words, "--master", "yarn", command=NATIVE.folder / "bin/topprof-fleet")
    assert result.output == NATIVE.run("perf2pprof", *words).stdout and "not static" not in result.stderr


@each_tarball
def test_each_library_has_its_licence(tarball):
    folder = tarball.folder / "licences"
    assert set(LIBRARIES) <= licensed_sources(folder)
    referred = referred_licences(folder)
    assert {"GPL-3", "LGPL-2.1", "LGPL-3"} <= referred <= {path.name for path in folder.glob("common-licenses/*")}


@each_tarball
def test_the_source_for_relinking_configures(tarball):
    with tarfile.open(tarball.folder / "licences/topprof-source.tar.gz") as archive:
        top = archive.getnames()[0].split("/")[0]
    tool("tar", "-xf", tarball.folder / "licences/topprof-source.tar.gz")
    assert "static-arm64" in tool(f"./{top}/scripts/package", "--help")
    tool("meson", "setup", "build", top)
