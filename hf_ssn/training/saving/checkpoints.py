"""Finding a trainer's checkpoints."""

import json
import zipfile
from pathlib import Path

from transformers import TrainerState

from hf_ssn.modeling.errors import InputError


def last_checkpoint(folder: Path) -> str | None:
    """The newest checkpoint that a kill did not cut short. Trainer writes `trainer_state.json` last."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[TrainerState.load_from_json(state).global_step] = str(state.parent)
        except json.JSONDecodeError:
            continue
    return steps[max(steps)] if steps else None


def check_state(path: Path) -> None:
    """Refuse a damaged file of `torch.save`, which is a zip with checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            is_whole = archive.testzip() is None
    except zipfile.BadZipFile:
        is_whole = False
    if not is_whole:
        raise InputError(f"{path} is damaged or cut short. Copy it again, or delete it to go on without its state.")
