"""The memory that recovering callers takes: for many builds of Go's compiler, and for stacks of random calls."""
import gzip
import os
import random
import struct
import subprocess
from pathlib import Path
from typing import Iterable

from . import protobuf
from .baseline import build_commit
from .measure import Command, Setting, print_comparison
from .protobuf import LOCATION, SAMPLE
from .scaling_inputs import PID, SAMPLE as SAMPLE_RECORD, mapping, perf_record, write_perf

BUILDS, STACKS_EACH = 30, 3000
RANDOM_STACKS, RANDOM_DEPTH = 400_000, 40
TEXT = 0x400000

Stack = list[int]


def compiler_stacks(setting: Setting) -> list[Stack]:
    """Those of go-compile.data that lie wholly in the compiler, as they were walked."""
    profile = subprocess.check_output([setting.build / "perf2pprof", "-q", "--raw-stacks", "--no-symbolize",
                                       "--time", ",20", setting.recording("go-compile.data")])
    fields = list(protobuf.fields(gzip.decompress(profile)))
    addresses = {field.numbers(1)[0]: field.numbers(3)[0] for field in fields
                 if field.number == LOCATION and field.numbers(2) == [1]}
    stacks = (field.numbers(1) for field in fields if field.number == SAMPLE)
    return [[addresses[key] + (depth > 0) for depth, key in enumerate(stack)] for stack in stacks
            if all(key in addresses for key in stack)]


def process_records(binary: Path, number: int, stacks: Iterable[Stack]) -> bytes:
    pid, time = PID + 1 + number, 2 + number
    return mapping(time, str(binary), TEXT, binary.stat().st_size, pid) + b"".join(
        perf_record(SAMPLE_RECORD, struct.pack(f"<QiiQQ{len(stack)}Q", stack[0], pid, pid, time, len(stack), *stack), 0)
        for stack in stacks)


def compare_on(setting: Setting, title: str, inputs: list[Path]) -> None:
    builds = {"perf2pprof": setting.build, setting.baseline: build_commit(setting.baseline, setting.inputs)}
    commands: dict[str, Command] = {name: [build / "perf2pprof", "-q", "--no-symbolize", "-o", "out.pprof", *inputs]
                                    for name, build in builds.items()}
    commands["perf2pprof --raw-stacks"] = [*commands["perf2pprof"], "--raw-stacks"]
    print_comparison(title, commands, setting.scratch)


def compare(setting: Setting) -> None:
    stacks, chance, compiler = compiler_stacks(setting), random.Random(1), setting.inputs / "compile"
    processes, recordings = [], []
    for number in range(BUILDS):
        # With no build id recorded, each path counts as a build.
        folder = setting.scratch / f"build{number}"
        folder.mkdir()
        os.symlink(compiler, folder / "compile")
        processes.append(process_records(folder / "compile", number, chance.sample(stacks, STACKS_EACH)))
        recordings.append(write_perf(folder, processes[-1:]))
    compare_on(setting, f"{BUILDS} Go builds in one recording", [write_perf(setting.scratch, processes)])
    compare_on(setting, f"{BUILDS} Go builds, a recording each", recordings)
    sites = sorted({site for stack in stacks for site in stack[1:]})
    shuffled = ([chance.choice(stacks)[0], *chance.choices(sites, k=RANDOM_DEPTH - 1)] for _ in range(RANDOM_STACKS))
    compare_on(setting, f"{RANDOM_STACKS} stacks of random calls",
               [write_perf(setting.scratch, [process_records(compiler, 0, shuffled)])])
