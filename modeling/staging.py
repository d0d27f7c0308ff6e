"""Writing a model's files all at once."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .cards import CARD


def _mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A place to write in, which starts with the folder's card. Its files move to the folder once all are written.

    Each gets the mode that the umask gives, less whatever the file that it replaces did not allow.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix="_saving") as name:
        staging = Path(name)
        (probe := staging / "mode").touch()  # safetensors ignores the umask, and Python cannot read it unchanged.
        usual = _mode(probe)
        probe.unlink()
        card = (folder / CARD).read_bytes() if (folder / CARD).is_file() else None
        if card is not None:
            (staging / CARD).write_bytes(card)
        yield staging
        if card is not None and card == (staging / CARD).read_bytes():
            (staging / CARD).unlink()  # It may be the user's own file.
        files = [path for path in staging.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: path.name == "config.json"):
            target = folder / path.relative_to(staging)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.chmod(usual & _mode(target) if target.exists() else usual)
            path.replace(target)
