"""Uploading a run's models, each to a repository of its own, so that each loads by its id.

What goes up is saved afresh in a folder of its own, so no file that lies beside a model can go with it.
"""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerState
from transformers.trainer import TRAINER_STATE_NAME

from hf_ssn.modeling.cards import CARD, write_card
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import hub_reason, open_repo
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_model


def repo_ids(repo_id: str, others: Iterable[str]) -> list[str]:
    return [repo_id, *(f"{repo_id}-{name}" for name in others)]


def create_repo(
    repo_id: str,
    private: bool | None = None,
    token: str | None = None,
    *,
    others: Iterable[str] = (),
) -> str:
    """`open_repo`, and the same for `repo_id-NAME` for each of the `others`. Returns the first one's whole id.

    Calling this before training shows that the token and the names will do.
    """
    main = open_repo(repo_id, private, token)
    for sibling in repo_ids(main.id, others)[1:]:
        open_repo(sibling, private, token)
    return main.id


def stage_model(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, home: Path, repo_id: str, staging: Path
) -> None:
    """Write what `repo_id` is to hold. Of the model's `home`, only a card with Hub metadata is taken."""
    model.save_pretrained(staging)
    tokenizer.save_pretrained(staging)
    if (home / CARD).is_file() and (home / CARD).read_text(encoding="utf-8-sig", errors="replace").startswith("---"):
        shutil.copyfile(home / CARD, staging / CARD)
    write_card(model.config, staging, repo_id)


def stage_checkpoint(checkpoint: Path, staging: Path) -> None:
    """Copy a checkpoint that has just been written, without the one local path that it holds."""
    shutil.copytree(checkpoint, staging)
    state = TrainerState.load_from_json(staging / TRAINER_STATE_NAME)
    state.best_model_checkpoint = None  # Trainer finds it again by `best_global_step`.
    state.save_to_json(staging / TRAINER_STATE_NAME)


def send(staging: Path, repo_id: str, home: Path, token: str | None, **commit: Any) -> Any:
    try:
        return HfApi(token=token).upload_folder(repo_id=repo_id, folder_path=staging, **commit)
    except Exception as error:  # The client, and its HTTP library, each have errors of their own.
        raise InputError(f"The upload to {repo_id} failed: {hub_reason(error)}. The model is in {home}.") from None


def upload(
    folders: Mapping[str, Path],
    repo_id: str,
    private: bool | None = None,
    token: str | None = None,
) -> dict[str, Any]:
    """The first model goes to `repo_id`, and each other to `repo_id-NAME`. Returns each repository's commit."""
    others, commits = list(folders)[1:], {}
    targets = repo_ids(create_repo(repo_id, private, token, others=others), others)
    for target, folder in zip(targets, folders.values(), strict=True):
        with TemporaryDirectory() as staging:
            stage_model(*load_model(folder, DialogueModel), folder, target, Path(staging))
            commits[target] = send(Path(staging), target, folder, token)
    return commits
