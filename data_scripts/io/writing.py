"""Writing a file so that nothing is lost: not to a failure, and not to a wrong name."""

import gc
import glob
import os
import secrets
import shutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock

from hf_ssn.modeling.errors import InputError

SCRATCH = "hf-ssn-"


def is_within(path: Path, place: Path) -> bool:
    """Also where the file system takes two spellings, such as `Runs` and `runs`, for one name."""
    path = path.resolve()
    known = (own for own in (path, *path.parents) if own.exists())
    return path.is_relative_to(place.resolve()) or (place.exists() and any(map(place.samefile, known)))


def _sweep(parent: Path) -> None:
    """Delete the scratch folders of processes that were killed. The system has released their locks."""
    for lock in parent.glob(f".{SCRATCH}{'[0-9a-f]' * 16}"):
        with suppress(OSError):  # It is in use, or another user's.
            with FileLock(lock, blocking=False):
                shutil.rmtree(parent / lock.name.removeprefix("."))
            lock.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """For users' text. Windows deletes no open file, so readers that stopped halfway are closed first."""
    _sweep(parent := parent or Path(gettempdir()))
    folder = parent / f"{SCRATCH}{secrets.token_hex(8)}"
    with ExitStack() as stack:
        stack.callback((lock := parent / f".{folder.name}").unlink, missing_ok=True)
        stack.enter_context(FileLock(lock))
        folder.mkdir(0o700)
        stack.callback(shutil.rmtree, folder)
        try:
            yield folder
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
def whole_or_nothing(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """A file to write, which takes the place of `path`, and its permissions, if all goes well.

    Without `overwrite`, whatever has come to that place meanwhile stays.
    """
    target = path.resolve()  # A link goes on pointing to its file.
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")  # Two jobs may share a name.
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield partial
        if not overwrite:
            target.touch(exist_ok=False)  # Of two jobs, only one can create it.
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except FileExistsError:
        raise InputError(f"{path} has appeared meanwhile, and is left as it is. Choose another name.") from None
    except OSError as error:
        raise OSError(f"{path} was not written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.chmod(0o600)  # Windows deletes no file that is read-only.
        partial.unlink(missing_ok=True)
    for left in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            left.unlink()  # That of a job which was killed, or which has now lost the place.
