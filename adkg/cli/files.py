"""The files that commands read and write as streams of bytes."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import click

from adkg.errors import AdkgError, UsageError


@contextmanager
def reading(path: str) -> Iterator[IO[bytes]]:
    if path == "-" and sys.stdin is None:
        raise UsageError("-: standard input is closed. Give the path of a file.")
    try:
        file = click.open_file(path, "rb")
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}. Check the path.") from None
    with file:
        yield file


@contextmanager
def rereading(path: str) -> Iterator[IO[bytes]]:
    """A ciphertext is read twice, so one from a pipe waits in a nameless file. It is no secret."""
    import shutil
    import tempfile

    with reading(path) as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            copy.raw.name = getattr(file, "name", path)  # type: ignore[attr-defined]
            yield copy


@contextmanager
def writing(path: str, mode: int) -> Iterator[IO[bytes]]:
    """A new file, which appears whole or not at all."""
    from pathlib import Path

    from adkg import disk

    if path == "-":
        yield click.open_file(path, "wb")
        return
    if not path or path.endswith(os.sep) or Path(path).is_dir():
        raise UsageError(f"-o {path!r} does not name a file. Give the name of a new one.")
    with ExitStack() as stack:
        try:
            file = stack.enter_context(disk.whole_file(Path(path), mode=mode, replace=False))
        except FileExistsError:
            raise UsageError(
                f"{path}: it exists already. Remove it, or choose another name."
            ) from None
        except OSError as error:
            raise UsageError(
                f"{path}: cannot write it: {error.strerror}. Choose another."
            ) from None
        try:
            with stack.pop_all():
                yield file
        except FileExistsError:  # Reading from a pipe may have taken any time.
            raise UsageError(f"{path}: it has appeared meanwhile. Choose another name.") from None
        except OSError as error:
            raise AdkgError(f"{path}: {error.strerror}. Nothing was kept; try again.") from None
