"""How close our profiles come to exact counts, and what Clang and GCC gain from them beside their instrumentation."""
from pathlib import Path
from typing import Callable, Mapping

from . import sample_truth
from .artifacts import cached, on_all_cores, run
from .measure import Setting
from .pgo_programs import CLANG, TIMED_PAIRS, Compiler, Subject, gcc, recorded_subjects, text_size

# Code without samples is then cold, as code without counts is after instrumentation.
CLANG_SAMPLE_FLAGS = ["-fprofile-sample-accurate"]
LESS_HOT_CODE = ("-mllvm", "-profile-summary-cutoff-hot=950000")
# Clang neither counts nor guides functions from /usr/include without this, and most of these programs' code is there.
SYSTEM_HEADERS_TOO = ["-mllvm", "-system-headers-coverage"]
# What -fauto-profile and -fprofile-use add to -O2 that also works without a profile.
GCC_BASELINE_FLAGS = (
    "-fgcse-after-reload", "-fipa-cp-clone", "-floop-interchange", "-floop-unroll-and-jam", "-fpeel-loops",
    "-fpredictive-commoning", "-fsplit-loops", "-ftracer", "-ftree-loop-distribution", "-funroll-loops",
    "-funswitch-loops", "-fvect-cost-model=dynamic", "-fversion-loops-for-strides")


def compare_overlaps(setting: Setting) -> None:
    print("\nOverlap of --format llvm with exact counts", flush=True)
    subjects = recorded_subjects(setting, CLANG)
    for subject, truth in zip(subjects, on_all_cores(Subject.truth, subjects)):
        print(f"  {subject.program.name:<8}", end=" ")
        sample_truth.score(sample_truth.read_profile(truth), sample_truth.read_profile(subject.converted("llvm")))


def clang_instrumented(subject: Subject) -> Path:
    counting = subject.build("counting", ["-fprofile-instr-generate", *SYSTEM_HEADERS_TOO])

    def train(folder: Path) -> None:
        run(["env", f"LLVM_PROFILE_FILE={folder}/raw", counting, *subject.training], subject.sources)
        run(["llvm-profdata-19", "merge", "-o", "app.profdata", "raw"], folder)
    profile = cached(subject.root, "counters", [counting, subject.training], train) / "app.profdata"
    return subject.build("instrumented", [f"-fprofile-instr-use={profile.name}", *SYSTEM_HEADERS_TOO], [profile])


def clang_sampled(subject: Subject, profile: Path, *more: str) -> Path:
    flags = [f"-fprofile-sample-use={profile.name}", *CLANG_SAMPLE_FLAGS, *more, *subject.setting.guided_flags]
    return subject.build(profile.stem, flags, [profile])


def gcc_instrumented(subject: Subject) -> Path:
    counting = subject.build("counting", ["-fprofile-generate"])

    def train(folder: Path) -> None:
        run(["env", f"GCOV_PREFIX={folder}", f"GCOV_PREFIX_STRIP={len(counting.parent.parts) - 1}", counting,
             *subject.training], subject.sources)
    counters = cached(subject.root, "counters", [counting, subject.training], train)
    return subject.build("instrumented", ["-fprofile-use", "-Werror=missing-profile"], sorted(counters.glob("*.gcda")))


def gcc_sampled(subject: Subject) -> Path:
    profile = subject.converted("gcc")
    flags = [f"-fauto-profile={profile.name}", *subject.setting.guided_flags]
    return subject.build("ours", flags, [profile])


def print_gains(setting: Setting, compiler: Compiler, builds: Mapping[str, Callable[[Subject], Path]]) -> None:
    """The first build has no profile, and the second has the instrumented one, whose saving, if any, is 100%."""
    print(f"\n{compiler.name}: ratios to no profile; CPU time is the median (range) of {TIMED_PAIRS} pairs")
    print(f"{'':<31} {'instructions':>14} {'ratio':>6} {'saving':>7} {'text':>8} {'ratio':>6}  CPU time", flush=True)
    subjects = recorded_subjects(setting, compiler)
    on_all_cores(lambda job: job[0].instructions(job[1](job[0])),
                 [(subject, build) for subject in subjects for build in builds.values()])
    for subject in subjects:
        binaries = [build(subject) for build in builds.values()]
        counts, sizes = list(map(subject.instructions, binaries)), list(map(text_size, binaries))
        for name, binary, count, size in zip(builds, binaries, counts, sizes):
            saving = f"{(counts[0] - count) / (counts[0] - counts[1]):.0%}" if counts[1] < 0.995 * counts[0] else "-"
            print(f"  {subject.program.name:<8} {name:<20} {count:14,} {count / counts[0]:6.3f} {saving:>7} "
                  f"{size:8,} {size / sizes[0]:6.3f}  {subject.time_ratio(binary)}".rstrip(), flush=True)


def compare_clang(setting: Setting) -> None:
    print_gains(setting, CLANG, {
        "no profile": Subject.plain,
        "-fprofile-instr-use": clang_instrumented,
        "exact counts": lambda subject: clang_sampled(subject, subject.truth()),
        "ours": lambda subject: clang_sampled(subject, subject.converted("llvm")),
        "ours, hot at 95%": lambda subject: clang_sampled(subject, subject.converted("llvm"), *LESS_HOT_CODE),
    })


def compare_gcc(release: int, setting: Setting) -> None:
    compiler = gcc(release, GCC_BASELINE_FLAGS)
    if not compiler:
        print(f"\nGCC {release} is missing, and is left out")
        return
    print_gains(setting, compiler,
                {"no profile": Subject.plain, "-fprofile-use": gcc_instrumented, "ours": gcc_sampled})
