"""
Where inputs and outputs lie. A plain path or a file: URL is read in place, and any other URL through Hadoop's library.
What is missing or forbidden raises BadInput; a fault that may pass raises something else.
"""
import contextlib
import errno
import glob
import os
import re
import stat
import uuid
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .model import BadInput, FleetError

COPY_BUFFER_SIZE = 1 << 20
LASTING_ERRORS = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG}
# As against those of a mount or of this machine. File systems give the last two for a wrong checksum or structure.
MEDIUM_ERRORS = {errno.EIO, errno.EBADMSG, errno.EUCLEAN}
LASTING_JAVA_ERRORS = {
    "java.io.FileNotFoundException": "No such file or directory",
    "java.nio.file.AccessDeniedException": "Permission denied",
    "org.apache.hadoop.security.AccessControlException": "Permission denied",
}


class Status(NamedTuple):
    location: str
    is_folder: bool = False
    is_file: bool = False
    size: int = 0
    link_target: str | None = None  # with no link in it
    is_broken_link: bool = False


def is_url(location: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", location))


def plain(path: str) -> str:
    """Without `file://`. As in Hadoop, a URL has no escapes."""
    return re.sub(r"^file:(//(localhost)?)?(?=/)", "", path)


def location_of(path: str) -> str:
    path = plain(path)
    return path if is_url(path) else os.path.join(os.getcwd(), path)


@contextlib.contextmanager
def local_errors(lasting: Container[int | None] = LASTING_ERRORS) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in lasting:
            raise
        raise BadInput(error.strerror) from error


def is_reached_from(folders: Container[Path], path: Path) -> bool:
    """By a walk, which passes over hidden names."""
    while path.name and not path.name.startswith("."):
        path = path.parent
        if path in folders:
            return True
    return False


class LocalStorage:
    def status(self, location: str) -> Status:
        with local_errors():
            found = os.stat(location)
        return Status(location, stat.S_ISDIR(found.st_mode), stat.S_ISREG(found.st_mode), found.st_size,
                      os.path.realpath(location) if os.path.islink(location) else None)

    def children(self, location: str) -> Iterator[Status]:
        with local_errors():
            names = sorted(os.listdir(os.fsencode(location)))
        for name in names:
            path = os.path.join(location, os.fsdecode(name))
            try:
                yield self.status(path)
            except BadInput:  # reading it will say why, unless it is a link to nothing
                yield Status(path, is_file=not os.path.islink(path), is_broken_link=os.path.islink(path))

    def matches(self, pattern: str) -> list[str]:
        """Each file is reached once, though `**` matches folders along with their files, and links lead astray."""
        first_names: dict[Path, str] = {}
        for path in sorted(glob.glob(pattern, recursive=True)):
            first_names.setdefault(Path(os.path.realpath(path)), path)
        return [path for real, path in first_names.items() if not is_reached_from(first_names, real)]

    def normalized(self, location: str) -> str:
        return os.path.realpath(location)

    def check_content(self, location: str) -> None:
        """Raises BadInput if the file cannot be read to its end."""
        with local_errors(MEDIUM_ERRORS), open(location, "rb") as file:
            while file.read(COPY_BUFFER_SIZE):
                pass


class HadoopStorage:
    def __init__(self, gateway: Any, configuration: Any) -> None:
        self.gateway = gateway
        self.jvm = gateway.jvm
        self.configuration = configuration
        self.path_class = self.jvm.org.apache.hadoop.fs.Path

    @contextlib.contextmanager
    def opened(self, location: str) -> Iterator[tuple[Any, Any]]:
        """Gives the file system and the path in it."""
        from py4j.protocol import Py4JJavaError
        try:
            path = self.path_class(location)
            yield path.getFileSystem(self.configuration), path
        except Py4JJavaError as error:
            kind = error.java_exception.getClass()
            while kind is not None:
                if kind.getName() in LASTING_JAVA_ERRORS:
                    raise BadInput(LASTING_JAVA_ERRORS[kind.getName()]) from None
                kind = kind.getSuperclass()
            if "HTTP response code: 403 " in error.java_exception.toString():  # a plain IOException
                raise BadInput("Permission denied") from None
            raise FleetError(f"{location}: {error.java_exception.toString()}") from None

    @staticmethod
    def described(location: str, found: Any) -> Status:
        is_folder = found.isDirectory()
        return Status(location, is_folder, not is_folder, max(found.getLen(), 0))

    def status(self, location: str) -> Status:
        with self.opened(location) as (system, path):
            return self.described(location, system.getFileStatus(path))

    def children(self, location: str) -> list[Status]:
        with self.opened(location) as (system, path):
            return sorted(self.described(f"{location.rstrip('/')}/{found.getPath().getName()}", found)
                          for found in system.listStatus(path))

    def matches(self, pattern: str) -> list[str]:
        """Hadoop's `*` also matches hidden names, which unfinished uploads have."""
        with self.opened(pattern) as (system, path):
            paths = {found.getPath().toString() for found in system.globStatus(path) or []}
        hidden = len(re.findall(r"[/{,]\.", pattern))
        return sorted(path for path in paths if path.count("/.") <= hidden)

    def normalized(self, location: str) -> str:
        with self.opened(location) as (system, path):
            return str(system.makeQualified(path).toString())

    def fetch(self, location: str, target: Path) -> None:
        """Streams a file to the disk. It keeps its time, from which a recording's start is reckoned."""
        # Java can name only the files that its locale can spell.
        temporary = target.parent / uuid.uuid4().hex
        with self.opened(location) as (system, path):
            found = system.getFileStatus(path)
            stream, expected = self.open_with_size(system, path, found)
            with contextlib.closing(stream), contextlib.closing(self.create_local(temporary)) as copy:
                self.jvm.org.apache.hadoop.io.IOUtils.copyBytes(stream, copy, COPY_BUFFER_SIZE)
            size = temporary.stat().st_size
            if size < expected:
                raise FleetError(f"{location}: the transfer ended after {size} of {expected} bytes")
            os.utime(temporary, ns=(found.getModificationTime() * 1_000_000,) * 2)
        temporary.rename(target)

    def check_content(self, location: str) -> None:
        """Raises BadInput if the store knows the file, but does not give all of it."""
        from py4j.java_gateway import is_instance_of
        from py4j.protocol import Py4JJavaError
        with self.opened(location) as (system, path):
            found = system.getFileStatus(path)
            try:
                stream, expected = self.open_with_size(system, path, found)
                with contextlib.closing(stream):
                    size = stream.transferTo(self.jvm.java.io.OutputStream.nullOutputStream())
            except Py4JJavaError as error:
                if not is_instance_of(self.gateway, error.java_exception, "java.io.IOException"):
                    raise
                raise BadInput(error.java_exception.toString()) from None
        if size < expected:
            raise BadInput(f"the transfer ends after {size} of {expected} bytes")

    @staticmethod
    def open_with_size(system: Any, path: Any, found: Any) -> tuple[Any, int]:
        """Hadoop's http:// knows no sizes, and Java takes a broken connection for the end of the file."""
        if not system.getClass().getName().startswith("org.apache.hadoop.fs.http."):
            return system.open(path), found.getLen()
        connection = path.toUri().toURL().openConnection()
        return connection.getInputStream(), connection.getContentLengthLong()

    def create_local(self, path: Path) -> Any:
        """Python makes the file, as Java would report a full disk as a missing file, which is an input's fault."""
        path.touch()
        return self.jvm.java.io.FileOutputStream(str(path))

    def publish(self, source: Path, location: str) -> None:
        """Replaces an older file only once the new one is whole."""
        hadoop = self.jvm.org.apache.hadoop.fs
        options = self.gateway.new_array(hadoop.Options.Rename, 1)
        options[0] = hadoop.Options.Rename.OVERWRITE
        with self.opened(location) as (system, path):
            temporary = self.path_class(path.getParent(), f".topprof-{uuid.uuid4().hex}")
            try:
                system.copyFromLocalFile(self.path_class(str(source)), temporary)
                hadoop.FileUtil.rename(system, temporary, path, options)
            finally:
                system.delete(temporary, False)


Storage = LocalStorage | HadoopStorage
