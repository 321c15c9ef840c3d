"""Writing files whole or not at all, so that an error or Ctrl+C leaves the old ones as they were."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def check_writable(path: Path) -> None:
    """Raise the `OSError` that writing this file would, without touching it."""
    if path.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    if not _is_stream(path):
        TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` if the block ends without an error.

    A symbolic link is followed. A pipe or a device cannot be replaced, so it is written directly.
    """
    if _is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".beltwatch-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write several files. None of them takes its place until all have been written."""
    with ExitStack() as writers:
        for path, content in contents.items():
            file = writers.enter_context(atomic_writer(path))
            file.write(content)
            file.flush()


def _is_stream(path: Path) -> bool:
    """Whether this is a pipe, a device or an open descriptor, such as /dev/stdout even when it leads to a file."""
    return path.exists() and (not path.is_file() or path.absolute().parent in DESCRIPTOR_FOLDERS)
