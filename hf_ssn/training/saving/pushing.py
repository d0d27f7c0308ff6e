"""How the trainers push to the Hub. `Trainer` would create public repositories, and upload its whole output folder."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase, Trainer
from transformers.utils.hub import PushInProgress

from hf_ssn.modeling.cards import write_card
from hf_ssn.modeling.errors import InputError
from hf_ssn.training.saving.hub import create_repo, repo_ids, send, stage_checkpoint, stage_model

logger = logging.getLogger(__name__)


@contextmanager
def _training_goes_on() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        logger.warning(f"{error} Training goes on.")


class PushingTrainer(Trainer):
    _asked_private: bool | None = None
    """The last `private` that a call gave. It overrides `hub_private_repo`."""

    def models_to_save(self) -> dict[str, tuple[PreTrainedModel, PreTrainedTokenizerBase]]:
        """By their folders within the output folder. The first goes to `hub_model_id`, and the others to `ID-NAME`."""
        return {"": (self.model, self.processing_class)}

    def _repos(self, token: str | None, private: bool | None) -> list[str]:
        """Asked anew for each upload, as a repository may have been made public since the last."""
        args, others = self.args, list(self.models_to_save())[1:]
        if private is not None:
            self._asked_private = private
        private = args.hub_private_repo if self._asked_private is None else self._asked_private
        name = args.hub_model_id or Path(args.output_dir).resolve().name
        self.hub_model_id = create_repo(name, private, token or args.hub_token, others=others)
        return repo_ids(self.hub_model_id, others)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            self._repos(token, private)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.args.should_save:
            for name, (model, _) in self.models_to_save().items():
                (home := Path(self.args.output_dir, name)).mkdir(parents=True, exist_ok=True)
                write_card(model.config, home)

    def _stage(
        self, repos: list[str], checkpoint: Path | None, token: str | None, revision: str | None, message: str | None
    ) -> Callable[[], Any]:
        """Set the models aside as they are now. The result uploads them, and returns the first one's commit."""
        self._finish_current_push()
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        args, staging = self.args, TemporaryDirectory(dir=self.args.output_dir, prefix="_uploading")
        for repo_id, (name, parts) in zip(repos, self.models_to_save().items(), strict=True):
            stage_model(*parts, Path(args.output_dir, name), repo_id, Path(staging.name, repo_id))
        if checkpoint and args.hub_strategy in ("checkpoint", "all_checkpoints"):
            name = "last-checkpoint" if args.hub_strategy == "checkpoint" else checkpoint.name
            stage_checkpoint(checkpoint, Path(staging.name, repos[0], name))
        options: dict[str, Any] = {"token": token or args.hub_token, "revision": revision or args.hub_revision}
        home = checkpoint or Path(args.output_dir)

        def upload() -> Any:
            with staging:
                commits = [send(Path(staging.name, to), to, home, commit_message=message, **options) for to in repos]
            return commits[0]

        return upload

    def _in_background(self, upload: Callable[[], Any]) -> Future[Any]:
        worker = ThreadPoolExecutor(1)
        job = worker.submit(upload)
        worker.shutdown(wait=False)
        self.push_in_progress = PushInProgress([job])
        return job

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Save the models in the output folder, and upload them. Returns the commit, or if not `blocking`, a future."""
        self.save_models(self.args.output_dir)
        if not self.is_world_process_zero():
            return None
        upload = self._stage(self._repos(token, private), None, token, revision, commit_message)
        return upload() if blocking else self._in_background(upload)

    def save_models(self, folder: str) -> None:
        """`save_model`, with no push."""
        self.save_model(folder, _internal_call=True)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if not self.is_world_process_zero() or self.args.hub_strategy == "end":
            return
        message = f"Training in progress, step {self.state.global_step}"
        with _training_goes_on():
            upload = self._stage(self._repos(None, None), Path(checkpoint_folder), None, None, message)
            self._in_background(_training_goes_on()(upload))
