"""Writing a file so that nothing is lost: not to a failure, and not to a wrong name."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hf_ssn.modeling.errors import InputError


def check_outside(source: str, path: Path) -> None:
    """Refuse to write over the source, or into its folder."""
    if not (origin := Path(source).expanduser()).exists():
        return
    if path.exists() and path.samefile(origin):
        raise InputError(f"{path} is the source itself. Choose another name.")
    if path.resolve().is_relative_to(origin.resolve()):
        raise InputError(f"{path} is inside {source}, and would be read as data the next time. Choose another place.")


def check_output(source: str | None, path: Path, overwrite: bool) -> None:
    """Refuse an output file that cannot or must not be written, before any work is done."""
    if source:
        check_outside(source, path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{path}: {folder} is not a folder in which you may write.")


@contextmanager
def whole_or_nothing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path`, and its permissions, if all goes well."""
    target = path.resolve()  # A link goes on pointing to its file.
    partial = target.with_name(f".{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600 if target.exists() else 0o666)
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(f"{path} was not written: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)
