"""Uploading a run's models, each to a repository of its own, so that each loads by its id."""

from collections.abc import Mapping
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi, get_token
from transformers import AutoConfig

from hf_ssn.modeling.cards import write_card
from hf_ssn.modeling.errors import InputError, first_line


def check_token(token: str | None = None) -> None:
    if not (token or get_token()):
        raise InputError("Pushing to the Hub needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")


def create_repo(repo_id: str, private: bool | None = None, token: str | None = None) -> str:
    """Returns its whole id. Calling this before training shows that the token and the name will do."""
    check_token(token)
    try:
        return HfApi(token=token).create_repo(repo_id, private=private, exist_ok=True).repo_id
    except Exception as error:  # The client, and its HTTP library, each have errors of their own.
        raise InputError(f"Cannot push to {repo_id}: {first_line(error)}.") from None


def upload(
    folders: Mapping[str, Path], repo_id: str, private: bool | None = None, token: str | None = None, **commit: Any
) -> dict[str, Any]:
    """The first model goes to `repo_id`, and each other to `repo_id-NAME`. Returns each repository's commit."""
    api, commits = HfApi(token=token), {}
    for place, (name, folder) in enumerate(folders.items()):
        target = create_repo(f"{repo_id}-{name}" if place else repo_id, private, token)
        with TemporaryDirectory() as staging:
            staged = Path(copytree(folder, staging, dirs_exist_ok=True))
            write_card(AutoConfig.from_pretrained(staged), staged, target)
            try:
                commits[target] = api.upload_folder(repo_id=target, folder_path=staged, **commit)
            except Exception as error:
                raise InputError(
                    f"The upload to {target} failed: {first_line(error)}. The model is in {folder}."
                ) from None
    return commits
