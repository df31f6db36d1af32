"""The CPU time of the stb image codecs, built with and without a profile from --format llvm or gcc."""
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from .measure import Setting

SOURCE = Path(__file__).with_name("stb_images.c")
TRAINING_SEED, MEASURED_SEED = "1", "2"
RUNS = 15
# Each compiler's format, flags for every build, and the flag that reads the profile.
COMPILERS: dict[str, tuple[str, list[str], str]] = {
    "clang-19": ("llvm", ["-fdebug-info-for-profiling"], "-fprofile-sample-use"),
    "gcc-12": ("gcc", [], "-fauto-profile"),
}


def build(compiler: str, flags: list[str], output: Path) -> Path:
    subprocess.run([compiler, "-O2", "-g", "-fno-omit-frame-pointer", *flags, "-o", output, SOURCE, "-lm"], check=True)
    return output


def cpu_seconds(program: Path, checksums: set[bytes]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    checksums.add(subprocess.check_output([program, MEASURED_SEED]))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(setting: Setting) -> None:
    print(f"\nstb image codecs, CPU seconds: median (least to most) of {RUNS} alternating runs")
    recording, profile = setting.scratch / "stb.data", setting.scratch / "stb.profile"
    for compiler, (kind, flags, use) in COMPILERS.items():
        plain = build(compiler, flags, setting.scratch / "stb-plain")
        subprocess.run(["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "20000", "-o", recording,
                        plain, TRAINING_SEED], stdout=subprocess.DEVNULL, check=True)
        subprocess.run([setting.build / "perf2pprof", "--format", kind, "-o", profile, recording],
                       stderr=subprocess.DEVNULL, check=True)
        guided = build(compiler, [*flags, f"{use}={profile}"], setting.scratch / "stb-guided")
        checksums: set[bytes] = set()
        runs = [(cpu_seconds(plain, checksums), cpu_seconds(guided, checksums)) for _ in range(RUNS)]
        if len(checksums) != 1:
            sys.exit(f"bench: {compiler}'s two builds compute different pictures")
        for name, times in zip(("without", "with"), zip(*runs)):
            print(f"  {compiler:<9} {name:<8} {statistics.median(times):.3f} ({min(times):.3f} to {max(times):.3f})",
                  flush=True)
