"""Windows programs under wine, in the prefix that `scripts/test --on windows` has started."""
import os
import tempfile
from pathlib import Path

from .tools import environment, need

WINDOWS_BUILD = Path(os.environ["TOPPROF_WINDOWS"]).resolve() if os.environ.get("TOPPROF_WINDOWS") else None


def windows_path(path):
    """Wine's drive Z: is the root folder."""
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def wine_command(program, *args):
    return [need("wine"), *map(str, (program, *args))]


def wine_environment(changes=None):
    """The cache and temporary files go where the Linux build would have them, so that one test serves both."""
    settings = environment(changes)
    cache = settings.pop("XDG_CACHE_HOME", Path(settings["HOME"], ".cache"))
    temporary = windows_path(settings.pop("TMPDIR", tempfile.gettempdir()))
    return {"LOCALAPPDATA": windows_path(cache), "WINETMP": temporary, "WINETEMP": temporary, **settings}
