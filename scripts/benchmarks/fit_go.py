"""The fit of a profile of Go's parser and printer, which are copied from the standard library and then edited."""
import hashlib
import json
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from . import fit, go_edges, seeded_edits
from .go_workloads import output
from .measure import Setting

PACKAGES = ["go/ast", "go/build/constraint", "go/doc/comment", "go/parser", "go/printer", "go/scanner", "go/token",
            "go/internal/scannerhooks", "text/tabwriter"]
HOOKS = "var seededFlag bool\nvar seededValue func()\n\n//go:noinline\nfunc seededHook() { seededFlag = false }\n"
MAIN = """package main

import ("io"; "os"; "path/filepath"; "example/go/parser"; "example/go/printer"; "example/go/token")

func main() {
    names, _ := filepath.Glob(os.Args[1])
    for range 80 {
        for _, name := range names {
            files := token.NewFileSet()
            file, err := parser.ParseFile(files, name, nil, parser.ParseComments)
            if err != nil { panic(err) }
            printer.Fprint(io.Discard, files, file)
        }
    }
}
"""


def copy_sources(root: Path, folder: Path) -> list[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    copies = []
    for package in PACKAGES:
        (folder / package).mkdir(parents=True, exist_ok=True)
        for path in sorted((root / package).glob("*.go")):
            text = path.read_text()
            if not path.name.endswith("_test.go") and "//go:build ignore" not in text:
                copies.append(folder / package / path.name)
                copies[-1].write_text(re.sub(f'"({"|".join(PACKAGES)})"', r'"example/\1"', text))
        (folder / package / "seeded.go").write_text(f"package {Path(package).name}\n{HOOKS}")
    (folder / "go.mod").write_text("module example\n\ngo 1.26\n")
    (folder / "main.go").write_text(MAIN)
    return copies


class GuidedBuild:
    """Each edge's weight gets low digits of its own, so that the sum which the compiler prints names the line."""

    def __init__(self, source: Path, profile: Path, packages: str, binary: Path) -> None:
        self.shares = go_edges.load([profile])
        self.sites: dict[tuple[str, int], list[go_edges.Edge]] = defaultdict(list)
        weights = {edge: round(share * 1e7) * 10**6 + len(self.shares) - i
                   for i, (edge, share) in enumerate(self.shares.items())}
        for edge in weights:
            self.sites[edge.caller, edge.offset].append(edge)
        self.by_sum = {(site[0], sum(map(weights.__getitem__, edges))): edges for site, edges in self.sites.items()}
        text = go_edges.HEADER + "".join(f"{edge.caller}\n{edge.callee}\n{edge.offset} {weight}\n"
                                         for edge, weight in weights.items()).encode()
        # Go's cache knows the file only by its name.
        path = profile.with_name(hashlib.sha256(text).hexdigest()[:16])
        path.write_bytes(text)
        self.log = subprocess.run(["go", "build", "-buildvcs=false", "-o", binary,
                                   f"-gcflags={packages}=-pgoprofile={path} -m -d=pgodebug=3", "."], cwd=source,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True).stdout

    def applied(self, checks_callee: bool = True) -> dict[go_edges.Edge, float]:
        """The edges that the compiler gave to an indirect call, or to a direct one that names their callee."""
        found, call = {}, ""
        for row in self.log.split("\n"):
            if "PGO devirtualize considering call" in row:
                call = row.partition("considering call")[2]
            elif row.startswith('{"Pkg"'):
                stat = json.loads(row)
                for edge in self.by_sum.get((stat["Caller"], stat["Weight"]), []):
                    name = re.sub(r"\[.*\]", "", edge.callee).rpartition(".")[2]
                    is_named = re.search(rf"\b{name}\b", call) or re.fullmatch(r"(func)?\d+", name)
                    if is_named or not stat["Direct"] or not checks_callee:
                        found[edge] = self.shares[edge]
        return found

    def decisions(self) -> set[object]:
        inlines = re.findall(r"allows inlining for call (\S+) .* at (\S+) in function (example/\S+)", self.log)
        return {*inlines, *re.findall(r"^(?:\./)?((?:go|text)/\S+ PGO devirtualizing .*)", self.log, re.MULTILINE)}


def moved_wrongly(old: fit.RawProfile, new: fit.RawProfile, fresh: fit.RawProfile, edits: seeded_edits.Edits) -> float:
    starts = fresh.starts()

    def is_misnamed(before: fit.Frame, after: fit.Frame) -> bool:
        if after.name != before.name and after.name in starts:
            return starts[after.name] != (before.file, edits.line(before.file, before.start))
        return re.sub(r"func\d+", "", after.name) not in (
            re.sub(r"func\d+", "", name) for name in (before.name, edits.renamed(before.name)))

    wrong = total = 0
    for count, stack in old.samples:
        pairs = [pair for address in stack[:2] for pair in zip(old.frames[address], new.frames[address])]
        for callee, (before, after) in zip(pairs, pairs[1:]):
            right = (before.line - before.start, edits.offset(before.file, before.start, before.line))
            total += count
            wrong += count * (after.line - after.start not in right or is_misnamed(before, after)
                              or is_misnamed(*callee))
    return wrong / total


def compare(setting: Setting) -> None:
    root = Path(output("go", "env", "GOROOT").strip(), "src")
    folder = setting.scratch / "fit-go"
    source, old, refitted = folder / "source", folder / "old.pprof", folder / "refitted.pprof"

    def profile(result: Path) -> Path:
        output("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", folder / "plain", ".", cwd=source)
        data = fit.record(folder / "perf.data", ["env", "GOMAXPROCS=1", folder / "plain", root / "go/types/*.go"])
        fit.convert(setting, result, "--pgo", "go", data)
        return result

    copy_sources(root, source)
    whole = GuidedBuild(source, profile(old), "all", folder / "guided")
    possible = sum(whole.applied().values())
    unedited = sum(share for edge, share in whole.applied().items() if not edge.caller.startswith("example/"))

    def applied(build: GuidedBuild, checks_callee: bool = True) -> float:
        return (unedited + sum(share for edge, share in build.applied(checks_callee).items()
                               if edge.caller.startswith("example/") and (
                                   checks_callee or edge in usable))) / possible

    usable = whole.applied()
    fit.print_head(f"Go; on the unedited source the compiler applies {possible:.1%} of all edges' weight")
    for seed, size in enumerate(fit.SIZES):
        edits = seeded_edits.edit(copy_sources(root, source), seeded_edits.GO, size, seed)
        fresh, second = (GuidedBuild(source, profile(folder / "fresh.pprof"), "example/...", folder / "guided")
                         for _ in range(2))
        stale = GuidedBuild(source, old, "example/...", folder / "guided")
        guided = fit.convert(setting, refitted, "--against", folder / "guided", old)
        plain = fit.convert(setting, refitted, "--against", folder / "plain", "--refit", old)
        repaired = GuidedBuild(source, refitted, "example/...", folder / "guided")
        wrong = moved_wrongly(fit.read_raw(old), fit.read_raw(refitted), fit.read_raw(folder / "fresh.pprof"), edits)
        fit.print_row(size, [plain["read"], guided["read"], applied(stale), applied(stale, False)],
                      [plain["written"], applied(repaired), wrong],
                      fit.Decisions(*(build.decisions() for build in (fresh, second, stale, repaired))))
