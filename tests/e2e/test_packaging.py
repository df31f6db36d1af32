"""What `meson install` puts in place: commands, man pages, and completion in real interactive shells."""
import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from support import BUILD, TESTDATA, Profile, need, run, tool
from support.tools import HANG_SECONDS, environment

CONVERTERS = ["perf2pprof", "etl2pprof", "pprof-fixup", "pprof-diff", "topprof-fleet"]
COMMANDS = [*CONVERTERS, "addr2line-pdb", "nm-pdb"]
SHELLS = {
    "bash": (["--norc", "-i"], "source '{prefix}/share/bash-completion/completions/{command}'"),
    "zsh": (["-f", "-i"], "fpath=('{prefix}/share/zsh/site-functions' $fpath); autoload compinit; compinit -u -D"),
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("installed")
    tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    return next(stage.rglob("bin/perf2pprof")).parents[1]


def option_lines(command):
    return re.findall(r"^ +((?:-\w, )?--.*)", run("--help", command=command).stdout.decode(), re.M)


def complete(shell, prefix, command, typed):
    """Types each text after the command's name on a terminal, and returns the arguments that the command got."""
    flags, setup = SHELLS[shell]
    Path("setup").write_text(setup.format(prefix=prefix, command=command) +
                             f"\n{command}() {{ printf '%s\\n' \"$*\" >>arguments; }}\n")
    keys = "".join(f"{line}\n" for line in ["source ./setup", *(f"{command} {text}" for text in typed), "exit"])
    terminal, shell_side = pty.openpty()
    with subprocess.Popen([need("timeout"), str(HANG_SECONDS), need("setsid"), "--ctty", "--wait", need(shell), *flags],
                          stdin=shell_side, stdout=shell_side, stderr=shell_side, env=environment({"TERM": "xterm"})):
        os.close(shell_side)
        os.write(terminal, keys.encode())
        with contextlib.suppress(OSError):  # how a terminal says that its other side is closed
            while os.read(terminal, 4096):
                pass
    os.close(terminal)
    return Path("arguments").read_text().splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_has_every_option(prefix, command):
    page = subprocess.run([need("man"), "--warnings=w", "-l", prefix / f"share/man/man1/{command}.1"], check=True,
                          capture_output=True, text=True, env=environment({"MANWIDTH": 80}))
    assert page.stderr == ""
    text, lines = " ".join(page.stdout.split()), option_lines(command)
    assert lines and f"NAME {command} - " in text
    assert [line for line in lines if " ".join(line.split()) not in text] == []


@pytest.mark.parametrize("command", CONVERTERS)
@pytest.mark.parametrize("shell", SHELLS)
def test_every_option_is_offered(prefix, shell, command):
    options = [re.search(r"--[\w-]+", line).group() for line in option_lines(command)]
    # Tab ends a word that it knows with a space or "=".
    got = complete(shell, prefix, command, [f"{option}\tX" for option in [*options, "--unknown"]])
    assert [line.replace("=", " ") for line in got] == [*(f"{option} X" for option in options), "--unknownX"]


@pytest.mark.parametrize("shell", SHELLS)
def test_values_and_files_are_offered(prefix, shell):
    Path("my run.data").touch()
    Path("my-root").mkdir()
    formats = re.search(r"expected (\w+(?: or \w+)*)", run("--format", "?", status=2).stderr).group(1).split(" or ")
    expected = {
        **{f"--format {name[:-1]}": f"--format {name}" for name in formats},
        "--list mo": "--list modules",
        "--list=pr": "--list=processes",
        "--pgo ": "--pgo go",
        "--label cp": "--label cpu",
        "--list th": "--list threads",
        "--group-by process,mo": "--group-by process,module",
        "--group-by process,th": "--group-by process,thread",
        "--symfs my": "--symfs my-root",
        "-b my\\ r": "-b my run.data",
        "--weight 2:my\\ r": "--weight 2:my run.data",
        "--jobs my\\ r": "--jobs my r",
        "-q my\\ r": "-q my run.data",
    }
    got = complete(shell, prefix, "perf2pprof", [f"{text}\t" for text in expected])
    assert [line.rstrip("/") for line in got] == list(expected.values())


def test_installed_commands_run_elsewhere(prefix):
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == sorted(COMMANDS)
    for command in COMMANDS:
        assert tool(prefix / "bin" / command, "--version").startswith(command)
    recording, binary = TESTDATA / "demo/demo.data", TESTDATA / "demo/demo"
    tool(prefix / "bin/perf2pprof", recording, "--binary", binary, "-o", "installed.pprof")
    assert Path("installed.pprof").read_bytes() == run(recording, "--binary", binary).stdout
    tool(next(prefix.rglob("topprof/perf_to_profile")), "-i", recording, "-o", "helper.pprof")
    assert Profile(Path("helper.pprof").read_bytes()).samples
