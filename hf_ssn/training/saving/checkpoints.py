"""Finding a trainer's checkpoints."""

import json
from pathlib import Path

from transformers import TrainerState


def last_checkpoint(folder: Path) -> str | None:
    """The newest checkpoint that a kill did not cut short. Trainer writes `trainer_state.json` last."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[TrainerState.load_from_json(state).global_step] = str(state.parent)
        except json.JSONDecodeError:
            continue
    return steps[max(steps)] if steps else None
