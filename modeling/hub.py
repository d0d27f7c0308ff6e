"""Repositories on the Hub, which are private unless the user asks for a public one."""

import re
from functools import partial
from http import HTTPStatus
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError
from torch import nn
from transformers.utils import PushToHubMixin

from .errors import InputError, first_line

ASK_FOR_PUBLIC = "`--hub-private-repo false`, or in Python `hub_private_repo=False` or `private=False`"
LOG_IN = "If it is private, run `hf auth login`, or set HF_TOKEN"
NOT_ASKED = "For a repository on the Hub whose owner has the name of a folder here, write OWNER/NAME@main"
NO_REVISION = "{} is a folder here, which has no revisions. For the Hub's, work in another folder"
NAME = re.compile(r"[\w-][\w.-]*")


class Repo(NamedTuple):
    id: str
    private: bool


def is_hub_id(name: str) -> bool:
    """Whether `from_pretrained(name)` would ask the Hub for an owner's model."""
    return bool(re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", name)) and not Path(name).exists()


def is_mistyped(source: str) -> bool:
    """`runs/snn` is a slip where there is a folder `runs`, and the Hub is not to be told of the user's files."""
    return "/" in source and "@" not in source and Path(source.partition("/")[0]).is_dir()


def located(source: str | PathLike[str], needs_owner: bool = False) -> dict[str, Any]:
    """The arguments of `from_pretrained` for a folder, or for a Hub id with an optional `@revision`."""
    found = {"pretrained_model_name_or_path": str(path := Path(source).expanduser()), "trust_remote_code": False}
    if path.exists():
        return found
    name, _, revision = path.as_posix().partition("@")
    if revision and Path(name).exists():
        raise InputError(NO_REVISION.format(name))
    if str(source).startswith((".", "~")) or not (is_hub_id(name) or (not needs_owner and NAME.fullmatch(name))):
        raise InputError("There is no such folder")
    if is_mistyped(path.as_posix()):
        raise InputError(f"There is no such folder. {NOT_ASKED}")
    return found | {"pretrained_model_name_or_path": name, "revision": revision or None}


def hub_reason(error: BaseException) -> str:
    """Why something failed, and if the Hub refused it, what to do. Its errors' first line has only the request's id."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, HfHubHTTPError):
        cause = cause.__cause__
    if not isinstance(cause, HfHubHTTPError):
        return first_line(error)
    reason = " ".join((cause.server_message or first_line(error)).split()).rstrip(".")
    if isinstance(cause, GatedRepoError):
        return f"{reason}. Ask for access on its page, and run `hf auth login`"
    if isinstance(cause, RepositoryNotFoundError) or cause.response.status_code == HTTPStatus.UNAUTHORIZED:
        return f"{reason}. {LOG_IN}"
    return reason


def check_token(token: str | bool | None = None) -> None:
    if not (token or get_token()):
        raise InputError("Pushing to the Hub needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")


def open_repo(
    repo_id: str, private: bool | None = None, token: str | bool | None = None, *, repo_type: str = "model"
) -> Repo:
    """The repository to push to, which is created if it is new. One that exists keeps its visibility.

    Args:
        private: Only False creates a public repository, or accepts one that is public already.
    """
    check_token(token)
    api = HfApi(token=token)
    try:
        repo_id = api.create_repo(repo_id, private=private is not False, repo_type=repo_type, exist_ok=True).repo_id
        repo = Repo(repo_id, bool(api.repo_info(repo_id, repo_type=repo_type).private))
    except Exception as error:  # The client, and its HTTP library, each have errors of their own.
        raise InputError(f"Cannot push to {repo_id}: {hub_reason(error)}.") from None
    if not repo.private and private is not False:
        raise InputError(
            f"{repo.id} exists and is public, so nothing was uploaded. Make it private on the Hub, choose another id, "
            f"or ask for a public one with {ASK_FOR_PUBLIC}."
        )
    return repo


def repo_of_folder(folder: Path, options: dict[str, Any]) -> Repo:
    """The repository of `save_pretrained(folder, push_to_hub=True, **options)`."""
    return open_repo(options.get("repo_id") or folder.resolve().name, options.get("private"), options.get("token"))


class PushesPrivately(PushToHubMixin):
    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **options: Any) -> Any:
        """As in transformers, but the repository must be private unless `private` is False."""
        repo = open_repo(repo_id, private, options.get("token"))
        return super().push_to_hub(repo.id, private=repo.private, **options)


Pushable = TypeVar("Pushable")


def keep_private(own: Pushable) -> Pushable:
    """Make a tokenizer or a model of transformers' own push as `PushesPrivately` does, in place.

    Its class stays, since a checkpoint names that, and must load without this package.
    """
    if isinstance(own, PushToHubMixin) and not isinstance(own, PushesPrivately):
        vars(own).update(push_to_hub=partial(_push, own), save_pretrained=partial(_save, own))
        if hasattr(own, "train_new_from_iterator"):
            vars(own).update(train_new_from_iterator=partial(_retrained, own))
    return own


def _push(own: Any, repo_id: str, *, private: bool | None = None, **options: Any) -> Any:
    repo = open_repo(repo_id, private, options.get("token"))
    return type(own).push_to_hub(own, repo.id, private=repo.private, **options)


def _save(own: Any, save_directory: str | PathLike[str], *args: Any, **options: Any) -> Any:
    save = partial(type(own).save_pretrained, own, save_directory, *args)
    if signature(type(own).save_pretrained).bind(*save.args, **options).arguments.get("push_to_hub"):
        options["repo_id"] = repo_of_folder(Path(save_directory), options).id
    return save(**options)


def _retrained(own: Any, *args: Any, **options: Any) -> Any:
    return keep_private(type(own).train_new_from_iterator(own, *args, **options))


def without_hub_kernels(model: nn.Module) -> None:
    """On a GPU, transformers would download code for a model's layers whenever it starts or stops training."""
    for module in model.modules():
        if getattr(module, "use_kernels", False):
            cast(Any, module).use_kernels = False
