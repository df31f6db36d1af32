"""The time of --format llvm beside that of a plain conversion, and whether its bytes depend on --jobs."""
import statistics
import sys
import time
from pathlib import Path
from typing import Iterator

from .artifacts import cached, run
from .measure import Command, Setting
from .pgo_programs import CLANG, COMMON_FLAGS, record, recorded_subjects, spread

PAIRS = 9
# Each case has two blocks for each test and five for its loops: 101,000 in all.
CASES, TESTS = 1000, 48
# The compiler describes the function in DWARF, but never sees its blocks, so the build is quick.
SOURCE = r"""__attribute__((noinline)) void huge(void)
{
    __asm__ volatile(".include \"body.s\"" ::: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "cc");
}
int main(void) { huge(); }
"""


def case_lines(case: int) -> Iterator[str]:
    """Two nested loops around a row of tests of random bits."""
    yield f".Lcase{case}: mov $2, %esi"
    yield "1: mov $3, %edi"
    yield "2: imul $1664525, %eax, %eax; add $1013904223, %eax"
    for test in range(TESTS):
        yield f".loc 1 {10 + case * TESTS + test}"
        yield f"test ${7 << 8 + test % 20}, %eax; jnz 3f; add ${test + 1}, %r9; 3:"
    yield "dec %edi; jnz 2b; dec %esi; jnz 1b; jmp .Lnext"


def body_lines() -> Iterator[str]:
    """An x86-64 loop around a switch."""
    yield "mov $1, %eax; mov $400000, %r8d"
    yield f".Lloop: mov %eax, %ecx; shr $22, %ecx; cmp ${CASES - 1}, %ecx; ja .Lcase0"
    yield "lea .Ltable(%rip), %rdx; movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx"
    for case in range(CASES):
        yield from case_lines(case)
    yield ".Lnext: dec %r8d; jnz .Lloop"
    yield ".pushsection .rodata; .balign 4; .Ltable:"
    yield from (f".long .Lcase{case} - .Ltable" for case in range(CASES))
    yield ".popsection"


def huge_recording(setting: Setting) -> Path:
    body = "".join(f"{line}\n" for line in body_lines())

    def make(folder: Path) -> None:
        (folder / "huge.c").write_text(SOURCE)
        (folder / "body.s").write_text(body)
        run(["gcc", *COMMON_FLAGS, "-o", "app", "huge.c"], folder)
        record(folder, [folder / "app"], folder)
    return cached(setting.inputs / "pgo", "huge", [SOURCE, body, COMMON_FLAGS], make) / "perf.data"


def seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def compare(setting: Setting) -> None:
    print(f"\nWall seconds of a conversion: medians of {PAIRS} pairs; --format llvm is the same on 1, 2 and 8 threads")
    print(f"{'':<16} {'pprof':>7} {'llvm':>7}  ratio (range)", flush=True)
    recordings = {subject.program.name: subject.recording() for subject in recorded_subjects(setting, CLANG)}
    recordings["100,000 blocks"] = huge_recording(setting)
    output = setting.scratch / "converted"
    for name, recording in recordings.items():
        plain: Command = [setting.build / "perf2pprof", "-o", output, recording]
        inferred: Command = [*plain, "--format", "llvm"]
        profiles = set()
        for jobs in "1", "2", "8":
            run([*inferred, "--jobs", jobs])
            profiles.add(output.read_bytes())
        if len(profiles) != 1:
            sys.exit(f"bench: the profile of {recording} depends on --jobs")
        pairs = [(seconds(plain), seconds(inferred)) for _ in range(PAIRS)]
        medians = " ".join(f"{statistics.median(times):7.3f}" for times in zip(*pairs))
        print(f"  {name:<14} {medians}  {spread([second / first for first, second in pairs])}", flush=True)
