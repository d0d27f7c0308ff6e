"""Writing a file so that nothing is lost: not to a failure, and not to a wrong name."""

import gc
import os
import shutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hf_ssn.modeling.errors import InputError


def is_within(path: Path, place: Path) -> bool:
    """Also where the file system takes two spellings, such as `Runs` and `runs`, for one name."""
    path = path.resolve()
    known = (own for own in (path, *path.parents) if own.exists())
    return path.is_relative_to(place.resolve()) or (place.exists() and any(map(place.samefile, known)))


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """For users' text. Windows deletes no open file, so readers that stopped halfway are closed first."""
    with TemporaryDirectory(prefix="hf-ssn-", dir=parent) as folder:
        try:
            yield Path(folder)
        except InputError as error:
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            raise
        finally:
            if sys.platform == "win32":
                gc.collect()


def check_outside(source: str, path: Path) -> None:
    """Refuse to write over the source, or into its folder."""
    if not (origin := Path(source).expanduser()).exists():
        return
    if path.exists() and path.samefile(origin):
        raise InputError(f"{path} is the source itself. Choose another name.")
    if is_within(path, origin):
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
        with suppress(OSError):
            partial.chmod(0o600)  # Windows deletes no file that is read-only.
        partial.unlink(missing_ok=True)
