"""Recordings of a made-up fleet that runs several releases of one program, and runs of topprof-fleet over them."""
import copy
import random
import shutil
from pathlib import Path

from .binaries import LOAD_BIAS, recording_of
from .commands import convert, run
from .perf_data import CONTEXT_KERNEL, CONTEXT_USER, KERNEL_TEXT, PID, Event
from .tools import BUILD, compile_c
from .walks import disassemble

SMALL_SPARK = Path(__file__).with_name("small_spark")
PROGRAM = """
#define OUTLINE __attribute__((noinline))
static volatile int sink;
static inline void mix(int by) { sink = sink * by + RELEASE; }
OUTLINE static void hash(void) { for (int i = 0; i < RELEASE + sink; i++) mix(31); }
OUTLINE static void copy(void) { if (sink & 1) mix(3); else sink = 9; }
OUTLINE static void parse(void) { hash(); if (sink) copy(); sink = 1; }
OUTLINE static void render(void) { copy(); hash(); mix(5); parse(); sink = 2; }
void serve(void) { parse(); render(); sink = 3; }
"""


class Release:
    """Its recordings name it /srv/NAME, where it is not."""

    def __init__(self, folder, number):
        self.binary = compile_c(Path(folder, f"app{number}"), PROGRAM, f"-DRELEASE={number}", "-shared", "-fPIC",
                                "-nostdlib")
        self.empty = recording_of(self.binary, [], path=f"/srv/{self.binary.name}")
        self.empty.kernel()
        self.empty.fork(PID + 1)
        self.empty.comm("helper", pid=PID + 1)
        code = disassemble(self.binary)
        self.entries = {instruction.address: instruction.function for instruction in reversed(code)}
        self.code = {name: [each.address for each in code if each.function == name] for name in self.entries.values()}
        self.calls = {name: [(self.entries[call.target], after.address) for call, after in zip(code, code[1:])
                             if call.function == name and call.mnemonic.startswith("call")] for name in self.code}

    def stack(self, chance):
        """As frame pointers give it: a leaf that calls nothing has no frame, so its caller is skipped."""
        function, returns = "serve", []
        while self.calls[function] and chance.random() < 0.85:
            function, address = chance.choice(self.calls[function])
            returns.insert(0, address)
        callers = returns if self.calls[function] else returns[1:]
        return [LOAD_BIAS + address for address in [chance.choice(self.code[function]), *callers]]

    def recording(self, seed, samples=None, period=None):
        chance, recording = random.Random(seed), copy.deepcopy(self.empty)
        recording.events = (Event(period=period or chance.choice([250_000, 1_000_000, 10_101_010])),)
        for _ in range(samples or chance.choice([32, 48, 128])):
            stack, pid = self.stack(chance), PID + chance.randrange(2)
            if chance.random() < 0.1:
                leaf = KERNEL_TEXT + chance.randrange(4)
                recording.sample(leaf, pid=pid, chain=[CONTEXT_KERNEL, leaf, CONTEXT_USER, *stack])
            else:
                recording.sample(stack[0], stack[1:], pid=pid, cpu=chance.randrange(2))
        return recording


def write_fleet(folder, releases, count, per_host=4, samples=None):
    paths = [Path(folder, f"host{number // per_host:03}", f"{number:05}.data") for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        releases[number % len(releases)].recording(number, samples).write(path)
    return paths


def _with_small_spark(env):
    return {"PYTHONPATH": SMALL_SPARK, "JAVA_HOME": SMALL_SPARK, "PYTHONDONTWRITEBYTECODE": 1, "PATH": "/usr/bin:/bin",
            **(env or {})}


def fleet(*args, command="topprof-fleet", env=None, **options):
    """As convert(), with the stand-in for Spark."""
    return convert(*args, command=command, env=_with_small_spark(env), **options)


def fleet_run(*args, command="topprof-fleet", env=None, **options):
    """Likewise, as run()."""
    return run(*args, command=command, env=_with_small_spark(env), **options)


def beside_a_faulty_converter(fault):
    """Returns a topprof-fleet whose pprof-fixup first runs this shell code, with a step's words in the file $words."""
    Path("bin").mkdir()
    Path("bin/pprof-fixup").write_text(f"""#!/bin/bash
        words=$(mktemp -p '{Path.cwd()}/bin')
        [[ $1 == --version ]] || cat >$words
        {fault}
        exec '{BUILD}/pprof-fixup' "$@" <$words""")
    Path("bin/pprof-fixup").chmod(0o755)
    return Path(shutil.copy(BUILD / "topprof-fleet", "bin")).absolute()


def assert_same(ours, local):
    """The output to the byte, and the report's figures."""
    assert ours.output == local.output
    for key in local.report.keys() - {"inputs", "warnings"}:
        assert ours.report[key] == local.report[key], key


def errors_of(result):
    return {entry["path"]: entry["error"] for entry in result.report["inputs"] if entry["error"]}
