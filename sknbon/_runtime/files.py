"""Write a file so that a reader finds all of it, or what was there before."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path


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
