"""Write a file so that a reader finds all of it, or what was there before."""

import contextlib
import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO


@contextlib.contextmanager
def draft_of(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, whose file replaces `path` if the block ends well."""
    target = Path(path).resolve()  # write through a link
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to save {target.name} in.")
    # Not in a temporary folder: on Windows the file would keep that folder's permissions.
    draft = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
    try:
        if target.exists():
            target.open("ab").close()  # renaming would replace even a read-only file
            draft.touch(0o600)  # it may be private
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def can_replace(path: str | os.PathLike[str]) -> bool:
    """Tell whether `draft_of` has the effect of ``open``, as it has not on a pipe or a device."""
    target = Path(path)
    if not target.exists():
        return True
    is_plain = target.is_file() and target.stat().st_nlink == 1
    return is_plain and os.access(target.resolve().parent, os.W_OK)


@contextlib.contextmanager
def write_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file whose contents reach `path` only if the block ends well.

    A pipe, a device, or a file with a second name is written to once they are complete. Room for
    them is taken first, so that a full disk leaves such a file as it was.
    """
    if can_replace(path):
        with draft_of(path) as draft, draft.open("wb") as file:
            yield file
        return
    with tempfile.TemporaryFile() as whole:
        yield whole
        size, is_file = whole.seek(0, os.SEEK_END), Path(path).is_file()
        with Path(path).open("r+b" if is_file else "wb", buffering=0) as raw:
            if is_file:
                _make_room(raw, size)
            whole.seek(0)
            with io.BufferedWriter(raw) as target:  # it goes on after a short write
                shutil.copyfileobj(whole, target)
                if is_file:
                    target.truncate()


def _make_room(file: Any, size: int) -> None:
    """Lengthen an unbuffered file with zeros, or else leave it as it was."""
    old_size = file.seek(0, os.SEEK_END)
    try:
        while (lacking := size - file.tell()) > 0:
            file.write(bytes(min(lacking, 2**20)))
    except OSError:
        file.truncate(old_size)
        raise
    file.seek(0)
