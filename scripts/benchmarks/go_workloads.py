"""The Go programs that the fidelity benchmarks record."""
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .measure import Command

SETTINGS = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "DEBUGINFOD_URLS": ""}


def output(*command: object, cwd: Optional[Path] = None, text: Optional[str] = None) -> str:
    return subprocess.run([str(word) for word in command], cwd=cwd, env={**os.environ, **SETTINGS}, input=text,
                          stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class Workload:
    binary: Path
    arguments: Command
    folder: Path

    def run(self, *flags: object, under: Command = ()) -> None:
        output("env", "GOMAXPROCS=1", *under, self.binary, *flags, *self.arguments, cwd=self.folder)


def _source(package: str) -> Path:
    return Path(output("go", "env", "GOROOT").strip(), "src", package)


def _built(binary: Path, package: str, *how: str) -> Path:
    if not binary.exists():
        output("go", *how, "-pgo=off", "-o", binary, package)
    return binary


def gofmt(folder: Path) -> Workload:
    return Workload(_built(folder / "gofmt", "cmd/gofmt", "build"),
                    ["-l", _source("net"), _source("cmd/compile/internal/ssa")], folder)


def flate(folder: Path) -> Workload:
    return Workload(_built(folder / "flate.test", "compress/flate", "test", "-c"),
                    ["-test.run=^$", "-test.bench=Encode|Decode", "-test.benchtime=2x"], _source("compress/flate"))


def cgo(folder: Path) -> Workload:
    binary = folder / "cgo"
    if not binary.exists():
        output("env", "CGO_ENABLED=1", "CC=gcc", "go", "build", "-buildvcs=false", "-pgo=off", "-o", binary, ".",
               cwd=Path(__file__).with_name("workloads") / "cgo")
    return Workload(binary, [], folder)


def compiler(folder: Path) -> Workload:
    """Compiles go/types."""
    imports = folder / "importcfg"
    imports.write_text(output("go", "list", "-export", "-deps", "-f",
                              "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}", "go/types"))
    files = output("go", "list", "-f", '{{join .GoFiles " "}}', "go/types").split()
    return Workload(_built(folder / "compile", "cmd/compile", "build"),
                    ["-std", "-p", "go/types", "-importcfg", imports, "-o", folder / "types.a", *files],
                    _source("go/types"))
