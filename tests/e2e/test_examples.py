"""Runs what is in examples/ as docs/ci.md tells a user to."""
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, TESTDATA, Profile, build_id, convert, fixup, go, need, perf_record, tool
from support.fleet import Release
from support.pprof_writer import simple
from support.sshd import owned_port, running_sshd, write_ssh_config
from support.tools import HANG_SECONDS, environment

EXAMPLES = ROOT / "examples"
OUT = Path("the results")
DEVIRTUALIZED = "PGO devirtualizing interface call h.hash to (*shifting).hash"


def example(script, *args, tools, **settings):
    path = [str(BUILD), *(str(Path(need(name)).parent) for name in tools), os.environ["PATH"]]
    return subprocess.run([EXAMPLES / script, *args], env=environment({"PATH": os.pathsep.join(path), **settings}),
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=HANG_SECONDS)


def build(compiler, script, *args, **settings):
    if compiler == "go":
        settings.update(GOCACHE=go("env", "GOCACHE").strip(), GOFLAGS="-buildvcs=false", GOTOOLCHAIN="local",
                        GOPROXY="off", CGO_ENABLED=0)
    return example(script, *args, tools=[compiler, "perf"], **settings)


def loop(compiler, **settings):
    perf_record("probe.data", "true")  # skips where perf cannot record
    return build(compiler, f"{compiler}/pgo.sh", OUT, **settings)


def samples_of_both_runs():
    return sum(json.loads((OUT / f"{run}.json").read_text())["samples"]["written"] for run in (1, 2))


def test_go_uses_the_merged_profile():
    done = loop("go")
    assert done.returncode == 0, done.stderr
    assert Profile.load(OUT / "default.pgo").total("samples/count") == samples_of_both_runs()
    assert DEVIRTUALIZED in (OUT / "decisions.txt").read_text()
    assert "-pgo=" in go("version", "-m", OUT / "app-pgo")


def test_clang_uses_the_merged_profile():
    done = loop("clang")
    assert done.returncode == 0, done.stderr
    assert Profile.load(OUT / "merged.pprof").total("samples/count") == samples_of_both_runs()
    assert "'hash' inlined into 'serve'" in (OUT / "decisions.txt").read_text()
    assert "<hash>" in tool("objdump", "--disassemble=serve", OUT / "app")
    assert "<hash>" not in tool("objdump", "--disassemble=serve", OUT / "app-pgo")
    assert tool((OUT / "app-pgo").absolute()) == tool((OUT / "app").absolute())


@pytest.mark.parametrize("compiler", ["go", "clang"])
def test_a_failed_gate_stops_the_loop(compiler):
    done = loop(compiler, MIN_SAMPLES=10**9)
    assert done.returncode == 3, done.stderr
    assert json.loads((OUT / "1.json").read_text())["error"]
    assert not (OUT / "app-pgo").exists()


@pytest.mark.parametrize("compiler, source, before, added, decision", [
    ("go", "main.go", "\tfor i := uint64(0)", "\tprintln()\n\tprintln()\n\tprintln()\n", DEVIRTUALIZED),
    ("clang", "main.c", "\tunsigned long sum = 0", "\t/*\n\t * A remark.\n\t */\n", "'hash' inlined into 'serve'")],
    ids=["go", "clang"])
def test_an_edited_source_is_built_with_the_kept_profile(compiler, source, before, added, decision):
    assert loop(compiler).returncode == 0
    assert example("refresh.sh", "kept", OUT, tools=[]).returncode == 0
    edited = Path(shutil.copytree(EXAMPLES / compiler, "edited")).absolute()
    (edited / source).write_text((edited / source).read_text().replace(before, added + before))
    done = build(compiler, edited / "build.sh", "kept", "release")
    assert done.returncode == 0, done.stderr
    fit = json.loads(Path("release/fit.json").read_text())["fit"]
    assert fit["read"] < fit["written"] and decision in Path("release/decisions.txt").read_text()


def runs_in(folder, name, share_of_f):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "app").write_text(folder)
    Path(folder, name).write_bytes(simple({"f main": 100 * share_of_f, "g main": 100 * (100 - share_of_f)}))
    return Path(folder, name).read_bytes()


@pytest.mark.parametrize("name", ["default.pgo", "merged.pprof"])
def test_the_kept_profile_is_replaced_only_by_one_that_differs(name):
    first, _, other = (runs_in(folder, name, share) for folder, share in [("a b", 50), ("alike", 55), ("other", 90)])
    for fresh, kept in ("a b", first), ("alike", first), ("other", other):
        assert example("refresh.sh", "kept", fresh, tools=[]).returncode == 0
        assert Path("kept", name).read_bytes() == kept
    Path("alike", name).write_text("damaged")
    assert example("refresh.sh", "kept", "alike", tools=[]).returncode == 1
    assert Path("kept", name).read_bytes() == other


def test_only_a_regression_gets_a_comment():
    for folder, share in ("base", 50), ("alike", 51), ("slower", 60):
        runs_in(folder, "merged.pprof", share)
    assert example("regression.sh", "base", "slower", "comment.md", tools=[]).returncode == 0
    assert "| `f` | 50.00% | 60.00% | **+10.00** |" in Path("comment.md").read_text()
    assert example("regression.sh", "base", "alike", "comment.md", tools=[]).returncode == 0
    assert not Path("comment.md").exists()


def test_the_workflow_passes_actionlint():
    assert tool("actionlint", f"-shellcheck={need('shellcheck')}", EXAMPLES / "github-actions.yml") == ""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Recordings of three releases that are gone, and a store that has their debug files under their build ids."""
    folder = tmp_path_factory.mktemp("fleet")
    recordings = []
    for number in 1, 2, 3:
        release = Release(folder, number)
        identity = build_id(release.binary)
        debug_file = folder / "symbols" / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        tool("objcopy", "--only-keep-debug", release.binary, debug_file)
        release.binary.unlink()
        recordings.append(release.recording(number, period=250_000).write(folder / f"run {number}'s.data"))
    return folder / "symbols", recordings


def run_fleet(symbols, recordings, hosts=(":",), **settings):
    Path("hosts").write_text("# the fleet\n" + "\r\n".join(hosts) + "\n\n")
    return example("fleet.sh", "hosts", symbols, "fleet.pprof", *recordings, tools=["parallel"], FAN_IN=2, **settings)


def test_the_fleet_gets_the_result_of_a_single_merge(fleet):
    symbols, recordings = fleet
    done = run_fleet(symbols, recordings)
    assert done.returncode == 0, done.stderr
    assert "Level 2: merging 2 profiles" in done.stderr
    tree = Profile.load("fleet.pprof")
    assert {"parse", "render", "serve"} <= set(tree.leaves())

    single = fixup("--symbol-path", symbols, *(convert("--no-symbolize", data).output for data in recordings))
    assert Path("fleet.pprof").read_bytes() == single.output

    direct = convert("--symbol-path", symbols, *recordings).profile
    for column in direct.columns:
        assert tree.tally(lambda s: tuple(s.frames), column) == direct.tally(lambda s: tuple(s.frames), column)


def test_the_fleet_writes_nothing_if_a_recording_is_missing(fleet):
    symbols, recordings = fleet
    done = run_fleet(symbols, [*recordings, "absent.data"])
    assert done.returncode == 1 and "absent.data" in done.stderr
    assert not Path("fleet.pprof").exists()


def test_the_fleet_fails_its_gate_without_the_symbols(fleet):
    Path("empty").mkdir()
    done = run_fleet("empty", fleet[1][:1])
    assert done.returncode == 3, done.stderr
    assert not Path("fleet.pprof").exists()


# Stands in for perf2pprof on the hosts. Two send half a profile: one then loses its connection, and one claims success.
CONVERTER = """#!/bin/sh
case $TEST_HOST in dying | cutting) ;; *) exec {real} "$@" ;; esac
{real} "$@" >"$HOME/$$"
head -c $(($(wc -c <"$HOME/$$") / 2)) "$HOME/$$"
[ "$TEST_HOST" = cutting ] && exit
session=$$
until grep -q ^sshd /proc/$session/comm; do session=$(awk '/^PPid/ {{ print $2 }}' /proc/$session/status); done
kill -KILL "$session"
"""


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The ssh command for two sound hosts and four others."""
    folder = tmp_path_factory.mktemp("sshd")
    (folder / "perf2pprof").write_text(CONVERTER.format(real=shlex.quote(str(BUILD / "perf2pprof"))))
    (folder / "perf2pprof").chmod(0o755)
    with (running_sshd(folder, f"{folder}:/usr/bin:/bin") as port, owned_port() as closed,
          owned_port(listens=True) as silent):
        ports = dict.fromkeys(["web1", "web2", "dying", "cutting"], port)
        ports.update(refusing=closed.getsockname()[1], hanging=silent.getsockname()[1])
        yield f"{need('ssh')} -F {write_ssh_config(folder, ports)}"


@pytest.fixture
def demos():
    """Like `fleet`, from the bundled recording, under names that a shell or parallel could take for syntax."""
    demo = TESTDATA / "demo" / "demo"
    identity = build_id(demo)
    debug_file = Path("the store's", ".build-id", identity[:2], f"{identity[2:]}.debug")
    debug_file.parent.mkdir(parents=True)
    shutil.copy(demo, debug_file)
    names = ["run 1's.data", 'the "second" $run; {}.data', "drei\\é *.data"]
    return "the store's", [shutil.copy(demo.with_suffix(".data"), Path(name).absolute()) for name in names]


def failures(done):
    return sorted(line.removeprefix("Failed: ") for line in done.stderr.splitlines() if line.startswith("Failed: "))


def assert_fleet_has(symbols, recordings):
    tree, direct = Profile.load("fleet.pprof"), convert("--symbol-path", symbols, *recordings).profile
    assert tree.tally(lambda s: tuple(s.frames)) == direct.tally(lambda s: tuple(s.frames))


def test_the_fleet_converts_over_ssh(demos, ssh):
    symbols, recordings = demos
    done = run_fleet(symbols, recordings, ["web1", f"{ssh} web2"], PARALLEL_SSH=ssh)
    assert done.returncode == 0, done.stderr
    assert_fleet_has(symbols, 2 * recordings)


@pytest.mark.parametrize("host", ["refusing", "dying", "cutting"])
def test_a_dead_host_stops_the_fleet_unless_a_gate_allows_it(demos, ssh, host):
    symbols, recordings = demos[0], demos[1][:1]
    for status, settings in (1, {}), (3, {"MIN_INPUTS": 50.5}), (0, {"MIN_INPUTS": 50}):
        assert not Path("fleet.pprof").exists()
        done = run_fleet(symbols, recordings, [host, "web1"], PARALLEL_SSH=ssh, **settings)
        assert (done.returncode, failures(done)) == (status, [f"{recordings[0]} on {host}"]), done.stderr
    assert_fleet_has(symbols, recordings)


def test_the_fleet_gives_up_on_a_silent_host(demos, ssh):
    symbols, recordings = demos[0], demos[1][:1]
    done = run_fleet(symbols, recordings, ["hanging"], PARALLEL_SSH=ssh, MIN_INPUTS=1, TIMEOUT=1)
    assert (done.returncode, failures(done)) == (3, [f"{recordings[0]} on hanging"]), done.stderr


def test_a_bad_recording_costs_the_fleet_only_itself(demos, ssh):
    symbols, recordings = demos
    bad = [Path("absent.data").absolute(), Path("it's junk.data").absolute()]
    bad[1].write_bytes(bytes(range(256)))
    done = run_fleet(symbols, [bad[0], *recordings, bad[1]], ["web1"], PARALLEL_SSH=ssh, MIN_INPUTS=60)
    assert (done.returncode, failures(done)) == (0, [f"{path} on web1" for path in bad]), done.stderr
    assert "Converted 3 of 5 inputs" in done.stderr
    assert_fleet_has(symbols, recordings)


def test_the_fleet_writes_nothing_if_every_input_fails():
    assert run_fleet("symbols", ["absent.data"], MIN_INPUTS=0).returncode == 1
    assert not Path("fleet.pprof").exists()


@pytest.mark.parametrize("setting, value", [("MIN_INPUTS", "101"), ("MIN_INPUTS", "90%"), ("TIMEOUT", "0")])
def test_the_fleet_refuses_a_bad_setting(setting, value):
    assert run_fleet("symbols", ["absent.data"], **{setting: value}).returncode == 2
