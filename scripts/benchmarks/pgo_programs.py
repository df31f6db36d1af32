"""The programs on which profiles are judged: how each is built, recorded, counted and timed."""
import functools
import os
import re
import resource
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from . import sample_truth
from .artifacts import cached, on_all_cores, run
from .measure import Command, Setting

TRAINING_SEED, MEASURED_SEED = 1, 2
RECORDED_RUNS = 6
TIMED_PAIRS = 9
COMMON_FLAGS = ["-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]


@dataclass(frozen=True)
class Program:
    name: str
    files: tuple[str, ...]  # in `programs` unless absolute; the first is the driver
    packages: tuple[str, ...]
    rounds: int  # for a little under a second

    def arguments(self, seed: int, rounds: int) -> list[str]:
        return [*(name for name in self.files if name.endswith(".js")), str(seed), str(rounds)]


PROGRAMS = {program.name: program for program in [
    Program("duktape", ("duktape_script.c", "/usr/share/duktape/duktape.c", "mixed.js"), ("duktape-dev",), 34),
    Program("stb", ("stb_images.c",), ("libstb-dev",), 10),
    Program("toml", ("toml_documents.cpp",), ("libtomlplusplus-dev",), 175),
    # Held out: it shows how the inference does on code that it was not fitted to. Do not tune on it.
    Program("regex", ("regex_search.cpp",), ("g++",), 240),
]}


@dataclass(frozen=True)
class Compiler:
    name: str
    c: str
    cxx: str
    flags: tuple[str, ...]


CLANG = Compiler("Clang 19", "clang-19", "clang++-19", ("-fdebug-info-for-profiling",))


@functools.lru_cache(maxsize=None)
def versions(driver: str, packages: tuple[str, ...]) -> str:
    return run([driver, "--version"]) + run(["dpkg-query", "-W", *packages])


def record(folder: Path, command: Command, directory: Path) -> None:
    run(["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "20000", "-o", folder / "perf.data",
         "sh", "-ec", f'for run in $(seq {RECORDED_RUNS}); do "$@"; done', "sh", *command], directory)


def cpu_seconds(command: Command, directory: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, directory)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def spread(ratios: Sequence[float]) -> str:
    return f"{statistics.median(ratios):.3f} ({min(ratios):.2f} to {max(ratios):.2f})"


def text_size(binary: Path) -> int:
    return sum(map(int, re.findall(r"^\.text\S* +(\d+)", run(["size", "-A", binary]), re.MULTILINE)))


class Subject:
    """One program with one compiler. Whatever is slow is cached by its inputs, even builds from our own profiles."""

    def __init__(self, setting: Setting, program: Program, compiler: Compiler) -> None:
        self.setting, self.program, self.compiler = setting, program, compiler
        self.root = setting.inputs / "pgo" / program.name
        self.training = program.arguments(TRAINING_SEED, program.rounds)
        self.counted = program.arguments(MEASURED_SEED, program.rounds // 4)
        self.timed = program.arguments(MEASURED_SEED, program.rounds)
        # Instrumented profiles name static functions by their source's path, so every build reads the same copy.
        files = [Path(__file__).with_name("programs") / name for name in program.files]
        self.sources = cached(self.root, "sources", files, lambda folder: [shutil.copy(f, folder) for f in files])

    def build(self, name: str, flags: Sequence[str] = (), profiles: Sequence[Path] = ()) -> Path:
        """The profiles are copied to where the compiler runs, so flags name them without a folder."""
        driver = self.compiler.cxx if self.program.files[0].endswith(".cpp") else self.compiler.c
        sources = sorted(map(str, self.sources.glob("*.c*")))
        # conda-forge's GCC has a system root of its own, without Debian's libraries.
        command = [driver, *COMMON_FLAGS, *self.compiler.flags, *flags, "-idirafter", "/usr/include", *sources, "-lm",
                   "-Wl,--emit-relocs", "-o", "app"]

        def make(folder: Path) -> None:
            for profile in profiles:
                shutil.copy(profile, folder)
            run(command, folder)
        return cached(self.root, name, [versions(driver, self.program.packages), command, *profiles], make) / "app"

    def plain(self) -> Path:
        return self.build("plain")

    def recording(self) -> Path:
        command = [str(self.plain()), *self.training]
        return cached(self.root, "recording", [self.plain(), command, RECORDED_RUNS],
                      lambda folder: record(folder, command, self.sources)) / "perf.data"

    def converted(self, kind: str) -> Path:
        """Made anew each time, and left beside the recording to be looked at."""
        profile = self.recording().with_name(f"ours.{kind}")
        run([self.setting.build / "perf2pprof", "--format", kind, "-o", profile, self.recording()])
        return profile

    def truth(self) -> Path:
        command = [str(self.plain()), *self.training]

        def make(folder: Path) -> None:
            sample_truth.make(self.plain(), folder / "exact.llvm", command, self.sources)
        return cached(self.root, "truth", [self.plain(), command, Path(sample_truth.__file__)], make) / "exact.llvm"

    def under_valgrind(self, binary: Path, tool: str, flags: list[str]) -> str:
        """Returns the tool's counts for the measured input, on which the binary must agree with the plain build."""
        def make(folder: Path) -> None:
            self.check(run(["valgrind", "-q", f"--tool={tool}", *flags, f"--{tool}-out-file={folder}/counts",
                            sample_truth.without_dwarf(binary, folder), *self.counted], self.sources), binary)
        folder = cached(self.root, tool, [binary, flags, self.counted, str(self.sources)], make)
        return (folder / "counts").read_text(errors="replace")

    def check(self, output: str, binary: Path) -> None:
        if not output or output != run([self.plain(), *self.counted], self.sources):
            sys.exit(f"bench: {binary} and {self.plain()} print different checksums")

    def instructions(self, binary: Path) -> int:
        return int(self.under_valgrind(binary, "cachegrind", ["--cache-sim=no"]).rsplit("summary:", 1)[1].split()[0])

    def time_ratio(self, binary: Path) -> str:
        """CPU time over the plain build's, in pairs that take turns to go first."""
        if not self.setting.is_timed or binary == self.plain():
            return ""
        ratios = []
        for pair in range(TIMED_PAIRS):
            order = [self.plain(), binary][::-1 if pair % 2 else 1]
            seconds = {each: cpu_seconds([each, *self.timed], self.sources) for each in order}
            ratios.append(seconds[binary] / seconds[self.plain()])
        return spread(ratios)


def gcc(release: int, flags: tuple[str, ...]) -> Optional[Compiler]:
    """The distribution's compiler of that release, or else conda-forge's."""
    conda = Path(os.environ["TOPPROF_CACHE"], f"gcc-{release}", "bin", f"{os.uname().machine}-conda-linux-gnu")
    for c, cxx in (f"gcc-{release}", f"g++-{release}"), (f"{conda}-gcc", f"{conda}-g++"):
        if shutil.which(c) and shutil.which(cxx):
            return Compiler(f"GCC {release}", c, cxx, flags)
    return None


def recorded_subjects(setting: Setting, compiler: Compiler) -> list[Subject]:
    """Builds the chosen programs side by side, then records each with the machine to itself."""
    subjects = [Subject(setting, PROGRAMS[name], compiler) for name in setting.programs]
    on_all_cores(Subject.plain, subjects)
    for subject in subjects:
        subject.recording()
    return subjects
