"""Files as rows of a bounded size, so that Spark can keep and move them without holding one whole."""
import os
from collections.abc import Iterator
from pathlib import Path

from .model import Chunk, FileKey

CHUNK_SIZE = 1 << 20


def take_file(path: Path, key: FileKey) -> Iterator[Chunk]:
    """Removes the file afterwards."""
    with path.open("rb") as file:
        for offset in range(0, max(path.stat().st_size, 1), CHUNK_SIZE):
            yield Chunk(key, offset, file.read(CHUNK_SIZE))
    path.unlink()


def path_of(folder: Path, key: FileKey) -> Path:
    return folder / f"{key[0]}-{key[1]}"


def store(folder: Path, chunk: Chunk) -> None:
    """Chunks may come in any order."""
    with open(os.open(path_of(folder, chunk.key), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(chunk.offset)
        file.write(chunk.data)
