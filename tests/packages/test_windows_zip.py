"""What the Windows zip file holds. `scripts/test --on windows` runs its commands."""
import os
import re
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import tool
from tarballs import COMMANDS, licensed_sources, referred_licences

LIBRARIES = """bzip2 cjson elfutils gcc-mingw-w64 libarchive libdeflate libiberty libz-mingw-w64 libzstd llvm-toolchain
               mingw-w64 protobuf-c xz-utils zycore-c zydis""".split()
WINDOWS_OWN = {f"{name}.dll" for name in "advapi32 bcrypt kernel32 msvcrt ntdll shell32 shlwapi winhttp".split()}


@pytest.fixture(scope="module")
def zip_path():
    if not os.environ.get("TOPPROF_WINDOWS_ZIP"):
        pytest.skip("needs a zip file in TOPPROF_WINDOWS_ZIP, which scripts/test-packages builds")
    return Path(os.environ["TOPPROF_WINDOWS_ZIP"])


@pytest.fixture(scope="module")
def folder(zip_path, tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("windows")
    with zipfile.ZipFile(zip_path) as archive:
        archive.extractall(unpacked)
    top, = unpacked.iterdir()
    return top


def test_one_folder_has_the_commands_and_documents(zip_path, folder):
    assert re.fullmatch(r"topprof-[\d.]+-windows-x64", folder.name) and zip_path.stem == folder.name
    assert {path.name for path in folder.iterdir()} == {
        *(f"{command}.exe" for command in COMMANDS), "LICENSE.txt", "README.txt", "docs", "examples", "licences"}


def test_windows_can_hold_every_name(zip_path):
    with zipfile.ZipFile(zip_path) as archive:
        names = archive.namelist()
    assert len({name.lower() for name in names}) == len(names)
    assert not [name for name in names if re.search(r'[<>:"\\|?*]|[. ](/|$)', name)]


def test_the_readme_suits_notepad_and_names_what_is_there(folder):
    for name in "README.txt", "LICENSE.txt":
        text = (folder / name).read_bytes()
        assert text.isascii() and text.count(b"\n") == text.count(b"\r\n") == text.count(b"\r") > 0
    named = re.findall(r"\w+\\[\w.-]*\w", (folder / "README.txt").read_text())
    assert named and not [path for path in named if not (folder / path.replace("\\", "/")).exists()]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_stripped_and_needs_only_windows(folder, command):
    report = tool("llvm-readobj", "--file-headers", "--sections", "--coff-imports", "--coff-exports",
                  folder / f"{command}.exe")
    imported = {name.lower() for name in re.findall(r"Import \{\s+Name: (\S+)", report)}
    assert "kernel32.dll" in imported and imported <= WINDOWS_OWN
    for mark in "MACHINE_AMD64", "SUBSYSTEM_WINDOWS_CUI", "DYNAMIC_BASE", "NX_COMPAT", "SymbolCount: 0\n":
        assert mark in report
    assert ".debug_" not in report and "Export {" not in report


def test_each_library_has_its_licence(folder):
    licences = folder / "licences"
    assert licensed_sources(licences) == set(LIBRARIES)
    assert {"GPL-3", "LGPL-3"} <= referred_licences(licences) <= set(os.listdir(licences / "common-licenses"))
    assert "runtime library exception" in (licences / "gcc-mingw-w64.txt").read_text().lower()


def test_the_source_for_relinking_has_the_recipes(folder):
    with tarfile.open(folder / "licences/topprof-source.tar.gz") as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"meson.build", "scripts/packaging/kinds/windows.sh", "scripts/packaging/windows/elfutils/config.h"} <= names
