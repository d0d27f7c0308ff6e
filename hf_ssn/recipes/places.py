"""The places of a run's results, where it replaces or deletes only what it has claimed.

A claim is on a name and its contents, so it lapses when someone changes what is there.
"""

import hashlib
import json
import logging
import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from hf_ssn.data_scripts.io.writing import is_within, whole_or_nothing
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)

BROWSERS_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
"""Finder and Explorer leave these in a folder that is only looked at."""

Claims = dict[str, list[str]]
"""For each name in the output folder, the digests of the contents that are claimed."""


def digest(path: Path) -> str:
    """Of a file, or of a folder's files and their names."""
    total = hashlib.sha256()
    for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
        if file.name in BROWSERS_FILES or file.name.startswith("._"):
            continue
        with file.open("rb") as stream:
            total.update(os.fsencode(file.relative_to(path)) + hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _narrow(new: Path, old: Path) -> None:
    """Take from the permissions of `new`, and of what it holds, whatever its counterpart in `old` does not give."""
    if old.exists() and new.is_dir() == old.is_dir():
        for inner in new.iterdir() if new.is_dir() else []:
            _narrow(inner, old / inner.name)
        new.chmod(new.stat().st_mode & (old.stat().st_mode | stat.S_IRWXU))


class Places:
    """The output folder, as the run that works in `folder` may change it.

    Three files there hold claims: `written` by this run, `superseded` for what was written by the runs that it
    replaces, and `overwritten` for what was in its places when the user passed --overwrite.
    """

    def __init__(self, output_dir: Path, folder: Path) -> None:
        if output_dir.exists() and not output_dir.is_dir():
            raise InputError(f"{output_dir} is a file. Name a folder with --output-dir.")
        self.output_dir, self.folder = output_dir, folder

    def claims(self, *kinds: str) -> Claims:
        found: Claims = {}
        for path in filter(Path.exists, (self.folder / kind for kind in kinds)):
            stored = json.loads(path.read_text())
            for name in stored:  # Format 1 lists the names alone.
                found.setdefault(name, []).extend(stored[name] if isinstance(stored, dict) else [])
        return found

    def record(self, kind: str, claims: Claims) -> None:
        with whole_or_nothing(self.folder / kind) as partial:
            partial.write_text(json.dumps(claims))

    def taken(self, names: Iterable[str]) -> Claims:
        """What is in these places now."""
        return {name: [digest(self.output_dir / name)] for name in names if os.path.lexists(self.output_dir / name)}

    def is_copy(self, name: str) -> bool:
        """Whether the place holds an exact copy of a model that a stage of this run ended with."""
        models = [*self.folder.glob("*/model"), *self.folder.glob(f"*/model/{name}"), *self.folder.glob(name)]
        return digest(self.output_dir / name) in map(digest, models)

    def claim_copies(self, names: Iterable[str]) -> None:
        """A run of format 1 kept no record of what it wrote."""
        if not (self.folder / "written").exists():
            self.record("written", {name: found for name, found in self.taken(names).items() if self.is_copy(name)})

    def check_source(self, source: str, names: Iterable[str]) -> None:
        """Refuse data that the run would replace or delete."""
        for place in (self.folder, *(self.output_dir / name for name in names)):
            if is_within(Path(source).expanduser(), place):
                raise InputError(f"{source} is inside {place}, which this run replaces. Move it away.")

    def check(self, names: Iterable[str]) -> None:
        claims = self.claims("written", "superseded", "overwritten")
        for name, [found] in self.taken(names).items():
            if found not in claims.get(name, []):
                other_way = "" if (self.folder / "overwritten").exists() else ", or add --overwrite to replace it"
                raise InputError(
                    f"{self.output_dir / name} has appeared or changed since this run started, and is in the place of "
                    f"its result. Move it away and repeat the command{other_way}. No training is lost."
                )

    def fill(self, results: Mapping[str, Path]) -> None:
        """Copy each result to its place, and delete what is left of the runs that this one replaces."""
        self.check(results)
        staged, replaced = self.folder / "staged", self.folder / "replaced"
        for name, source in results.items():
            _remove(staged)
            _remove(replaced)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, staged)
            written = self.claims("written")
            self.record("written", written | {name: [*written.get(name, []), digest(staged)]})
            if os.path.lexists(place := self.output_dir / name):
                _narrow(staged, place)
                place.rename(replaced)
            staged.rename(place)
        _remove(replaced)
        superseded = self.claims("superseded")
        for place in [place for place in self.output_dir.iterdir() if place.name in superseded.keys() - results]:
            if digest(place) in superseded[place.name]:
                place.rename(replaced)
                _remove(replaced)
            else:
                logger.warning(f"{place} is not a result of this run, and is left as it is.")
