"""The fit of a profile of the stb image libraries, which are copied and then edited."""
import itertools
import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

from . import fit, seeded_edits
from .measure import Setting
from .pgo_programs import CLANG, COMMON_FLAGS

HOOKS = "volatile int seeded_flag;\n__attribute__((noinline)) void seeded_hook(void) { seeded_flag = 0; }\n"


class Count(NamedTuple):
    file: str
    start: Optional[int]
    offset: Optional[int]
    discriminator: str
    samples: int


def copy_sources(folder: Path) -> list[Path]:
    (folder / "stb").mkdir(parents=True, exist_ok=True)
    (folder / "main.c").write_text(HOOKS + (Path(__file__).with_name("programs") / "stb_images.c").read_text())
    return [Path(shutil.copy(f"/usr/include/stb/{name}", folder / "stb"))
            for name in ("stb_image.h", "stb_image_write.h")]


def build(folder: Path, name: str, profile: Optional[Path] = None) -> str:
    """Returns Clang's remarks."""
    guidance = [f"-fprofile-sample-use={profile}", "-Rpass-analysis=sample-profile", "-fno-caret-diagnostics",
                "-Rpass=inline|pgo-icall-prom"] if profile else []
    return subprocess.run([CLANG.c, *COMMON_FLAGS, *CLANG.flags, *guidance, f"-I{folder}", f"{folder}/main.c", "-lm",
                           "-o", f"{folder}/{name}"], cwd="/", stderr=subprocess.PIPE, text=True, check=True).stderr


def applied(remarks: str) -> set[Count]:
    found = re.findall(r"^(\S+):(\d+):\d+: remark: Applied (\d+) samples from profile \(offset: (\d+)(\S*)\)", remarks,
                       re.MULTILINE)
    return {Count(str(Path("/", file)), int(line) - int(offset), int(offset), discriminator, int(samples))
            for file, line, samples, offset, discriminator in found if int(line)}


def decisions(remarks: str) -> set[object]:
    """What the profile's own passes inlined or promoted, and into which function."""
    return set(re.findall(r"^(\S+): remark: ('\S+' inlined into '\S+'|Promote indirect call to \S+)"
                          r".*=(?:sample-profile-inline|pgo-icall-prom)\]", remarks, re.MULTILINE))


def in_place(count: Count, edits: seeded_edits.Edits) -> Count:
    return count._replace(start=edits.line(count.file, count.start or 0))


def followed(count: Count, edits: seeded_edits.Edits) -> Count:
    start = count.start or 0
    return in_place(count, edits)._replace(offset=edits.offset(count.file, start, start + (count.offset or 0)))


def written_counts(profile: Path, starts: dict[str, tuple[str, int]]) -> Iterator[list[Count]]:
    """Each line's count, after the inlined calls that lead to it. Functions that have no samples are passed over."""
    functions: list[str] = []
    path: list[Optional[Count]] = []
    for row in profile.read_text().splitlines():
        depth, words = len(row) - len(row.lstrip()), row.split()
        is_line = words[-1].isdigit() or len(words) > 2
        if depth:
            offset, _, discriminator = words[0][:-1].partition(".")
            start = starts.get(functions[depth - 1])
            path[depth - 1:] = [start and Count(*start, int(offset), discriminator, int(words[1]) if is_line else 0)]
        if not is_line:
            functions[depth:] = [words[-1].partition(":")[0]]
        elif path[-1]:
            yield [step for step in path if step]


def moved_wrongly(old: Path, new: Path, starts: dict[str, tuple[str, int]], edits: seeded_edits.Edits) -> float:
    """The counts that are neither where they were nor where their line went. So are those under a wrong name."""
    before = list(written_counts(old, starts))
    right = {tuple(choice) for path in before for choice in itertools.product(
        *({step, followed(step, edits)._replace(start=step.start)} for step in path))}
    new_starts = {**starts, **{edits.renamed(name): start for name, start in starts.items()}}
    known = set(re.findall(r"[A-Za-z_]\w*", old.read_text() + edits.renamed(old.read_text())))
    new_starts.update({name: ("", 0) for name in set(re.findall(r"[A-Za-z_]\w*", new.read_text())) - known})
    wrong = [path for path in written_counts(new, new_starts) if tuple(path) not in right]
    return sum(path[-1].samples for path in wrong) / sum(path[-1].samples for path in before)


def compare(setting: Setting) -> None:
    folder = setting.scratch / "fit-clang"
    old, fresh, refitted = (folder / f"{name}.prof" for name in ("old", "fresh", "refitted"))
    copy_sources(folder)
    build(folder, "old")
    data = fit.record(folder / "old.data", [folder / "old", "1", "30"])
    fit.convert(setting, old, "--format", "llvm", data)
    fit.convert(setting, folder / "old.pprof", data)
    starts = fit.read_raw(folder / "old.pprof").starts()
    possible = applied(build(folder, "guided", old))
    total = sum(count.samples for count in possible)

    def fresh_decisions() -> set[object]:
        fit.convert(setting, fresh, "--format", "llvm", fit.record(folder / "new.data", [folder / "plain", "1", "30"]))
        return decisions(build(folder, "guided", fresh))

    fit.print_head(CLANG.name)
    for seed, size in enumerate(fit.SIZES):
        edits = seeded_edits.edit(copy_sources(folder), seeded_edits.C, size, seed)
        build(folder, "plain")
        stale = build(folder, "guided", old)
        guided = fit.convert(setting, refitted, "--format", "llvm", "--against", folder / "guided", data)
        plain = fit.convert(setting, refitted, "--format", "llvm", "--against", folder / "plain", "--refit", data)
        repaired = build(folder, "guided", refitted)
        before, after = applied(stale), applied(repaired)
        right, anywhere, right_after = (
            sum(count.samples for count in possible if place(count, edits) in seen) / total
            for place, seen in ((followed, before & {in_place(count, edits) for count in possible
                                                     if in_place(count, edits) == followed(count, edits)}),
                                (in_place, before), (followed, after)))
        fit.print_row(size, [plain["read"], guided["read"], right, anywhere],
                      [plain["written"], right_after, moved_wrongly(old, refitted, starts, edits)],
                      fit.Decisions(fresh_decisions(), fresh_decisions(), decisions(stale), decisions(repaired)))
