"""A cache of files that are slow to make. Each lies in a folder named after a digest of what it was made from."""
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterable, Optional, TypeVar

from .measure import Command

Item = TypeVar("Item")
Result = TypeVar("Result")

LOCKS: dict[Path, threading.Lock] = {}


def cached(root: Path, name: str, inputs: Iterable[object], make: Callable[[Path], object]) -> Path:
    """Returns a folder that `make` has filled. A Path among the inputs stands for that file's contents."""
    digest = hashlib.sha256()
    for each in inputs:
        digest.update(hashlib.sha256(each.read_bytes() if isinstance(each, Path) else repr(each).encode()).digest())
    folder = root / f"{name}-{digest.hexdigest()[:12]}"
    with LOCKS.setdefault(folder, threading.Lock()):
        # Binaries and recordings hold their own paths, so the folder is filled in place and marked afterwards.
        if not (folder / "complete").exists():
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir(parents=True)
            make(folder)
            (folder / "complete").touch()
    return folder


def run(command: Command, folder: Optional[Path] = None) -> str:
    """Returns the command's output. Its messages are shown only if it fails, which ends the benchmark."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"bench: {' '.join(map(str, command))}: status {done.returncode}\n{done.stderr[-2000:]}")
    return done.stdout


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))
