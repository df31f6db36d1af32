"""Drives, shares and a console for the tests of the Windows commands. `scripts/test --on windows` runs this folder."""
import os
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest

from support.windows import clang_dll


class Place(NamedTuple):
    """One empty folder, as the test and as a Windows program name it."""
    folder: Path
    name: str


def linked_folder(folder, link, name):
    folder.mkdir()
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(folder)
    yield Place(folder, name)
    link.unlink()


@pytest.fixture
def on_c(tmp_path):
    """On another drive than the current folder, which is on Z:."""
    name = f"Prögram Files {uuid.uuid4().hex}"
    yield from linked_folder(tmp_path / "drive", Path(os.environ["WINEPREFIX"], "drive_c", name), rf"C:\{name}")


@pytest.fixture
def share(tmp_path):
    """Wine looks for a share in its prefix, and never on the network."""
    name = f"share-{uuid.uuid4().hex}"
    link = Path(os.environ["WINEPREFIX"], "dosdevices/unc/files.invalid", name)
    yield from linked_folder(tmp_path / "remote", link, rf"\\files.invalid\{name}")


@pytest.fixture(params=["on_c", "share"])
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """With app.pdb beside it."""
    return clang_dll(tmp_path_factory.mktemp("msvc") / "app.dll")
