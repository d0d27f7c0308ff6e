"""The coherence score as a reward function for TRL's trainers."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any
from weakref import WeakKeyDictionary

from accelerate import PartialState
from accelerate.state import is_initialized
from accelerate.utils import gather_object
from transformers.integrations import deepspeed

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import end_of_unopened_reasoning, open_reasoning
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.speakers import Utterance, last_bot, speakers_of
from hf_ssn.modeling.verdicts import Score, mean_score
from hf_ssn.scoring.scorer import CoherenceScorer

logger = logging.getLogger(__name__)

_IN_USE: WeakKeyDictionary["CoherenceReward", tuple[str | None, str | None]] = WeakKeyDictionary()


@contextmanager
def _whole_models() -> Iterator[None]:
    """Once there are arguments for ZeRO-3, transformers shards whatever it loads. TRL would not gather the scorer."""
    settings = deepspeed._hf_deepspeed_config_weak_ref
    deepspeed.unset_hf_deepspeed_config()
    try:
        yield
    finally:
        deepspeed._hf_deepspeed_config_weak_ref = settings


def _parsed(turns: Any, role: str) -> Prompt:
    return Prompt.parse({"context": [{"role": role, "content": turns}] if isinstance(turns, str) else turns})


def _answered(prompt: Any, reply: Sequence[str]) -> list[str]:
    """The reply is the assistant's, even after one of its own messages, such as the words before a tool call."""
    parsed = _parsed(prompt, "user")
    context = parsed.context
    if context and not context[-1] and open_reasoning(_last_text(prompt)):
        context = context[:-1]  # The prompt's last message only begins the reply.
    uses = [use for text in reply for use in getattr(text, "tools", ())]
    pending = Utterance("", "", parsed.pending.system, [*parsed.pending.tools, *uses])
    return replace(parsed, context=context, replier=last_bot(speakers_of(context)), pending=pending).answered(
        " ".join(reply)
    )


def _last_text(turns: Any) -> str:
    """The text with which a prompt or a completion ends, unless it is a user's message."""
    last = turns[-1] if isinstance(turns, list | tuple) and turns else turns
    if isinstance(last, Mapping):
        last = last.get("content") if last.get("role") == "assistant" else ""
    return last if isinstance(last, str) else ""


def _shows_opened_reasoning(completion: Any) -> bool:
    """Whether it closes reasoning that it has not opened, or TRL has parsed reasoning out of it."""
    messages = completion if isinstance(completion, list | tuple) else ()
    is_parsed = any(isinstance(own, Mapping) and own.get("reasoning_content") for own in messages)
    return is_parsed or end_of_unopened_reasoning(_last_text(completion)) > 0


def _ends_in_reasoning(
    prompts: Sequence[Any], completions: Sequence[Any], ids: Sequence[Any] | None, template_opens: bool
) -> list[bool]:
    """Whether each completion stops inside reasoning that was opened before it.

    Where the template opens it, those are the longest completions, if they stop in mid-sentence and show none ended.
    """
    texts = list(map(_last_text, completions))
    lengths, found = list(map(len, ids or texts)), []
    for prompt, completion, text, length in zip(prompts, completions, texts, lengths, strict=True):
        closing = open_reasoning(_last_text(prompt))
        is_cut = template_opens and length == max(lengths) and not text.rstrip().endswith((".", "!", "?"))
        is_open = closing not in text if closing else is_cut and "</think>" not in text
        found.append(bool(text) and is_open and not _shows_opened_reasoning(completion))
    return found


def _with_group_means(prompts: Sequence[Any], scores: list[Score], is_shared: bool) -> list[Score]:
    """Beside a second reward, TRL counts None as 0. A prompt's completions may be in several processes."""
    rows = list(zip(map(repr, prompts), scores, strict=True))
    groups = defaultdict(list)
    for prompt, score in gather_object(rows) if is_shared else rows:
        groups[prompt].append(score)
    return [mean_score(groups[prompt]) if score is None else score for prompt, score in rows]


class CoherenceReward:
    """Gives each completion its coherence score, from 0 to 1. It is no `nn.Module`, which TRL would take for a model.

    A prompt is a list of messages or of strings, or one string, which counts as one utterance. A completion is a string
    or a list of messages. One that is blank, is cut off inside its reasoning, or leaves the user's language gets 0. One
    that cannot be judged, such as a tool call, gets the mean of the others for its prompt, so that it neither gains nor
    loses, and None if there are none. A pickled reward holds only the path, and loads the model at its first call.

    Args:
        model: The folder or the Hub id of a trained scorer. By default, the one that comes with the package.
        revision: The branch, tag or commit of a model on the Hub.

    Example:
        GRPOTrainer(model, reward_funcs=CoherenceReward(), train_dataset=prompts)
    """

    revision: str | None = None
    _template_opens_reasoning = False
    """TRL does not pass on what a chat template adds to a prompt, so only a completion can show this."""

    def __init__(self, model: str | PathLike[str] | None = None, *, revision: str | None = None) -> None:
        self.path, self.revision = None if model is None else str(model), revision
        self._scorer  # noqa: B018  A wrong path should fail now, not after the first generations.
        _IN_USE[self] = self.path, revision

    @cached_property
    def __name__(self) -> str:
        """TRL logs a reward under its name, so each further scorer that is in use when that is read gets a number."""
        own = self.path, self.revision
        place = list(dict.fromkeys([*_IN_USE.values(), own])).index(own)
        return f"coherence_{place + 1}" if place else "coherence"

    @cached_property
    def _scorer(self) -> CoherenceScorer:
        with _whole_models():
            return CoherenceScorer(self.path, device="cpu", revision=self.revision)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "revision": self.revision, "__name__": self.__name__}

    def __call__(self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any) -> list[Score]:
        if len(prompts) != len(completions):
            raise InputError(f"Expected a completion for each of {len(prompts)} prompts, not {len(completions)}.")
        if is_initialized():  # A trainer has chosen this process's device.
            self._scorer.model.to(PartialState().device)
        self._template_opens_reasoning |= any(map(_shows_opened_reasoning, completions))
        unfinished = _ends_in_reasoning(
            prompts, completions, columns.get("completion_ids"), self._template_opens_reasoning
        )
        replies = [
            _parsed("" if is_cut else completion or "", "assistant").context
            for completion, is_cut in zip(completions, unfinished, strict=True)
        ]
        dialogues = [_answered(prompt, reply) if reply else [] for prompt, reply in zip(prompts, replies, strict=True)]
        scores = self._scorer.score_replies(dialogues)
        if None in scores and not any(scores):
            logger.warning(
                f"No completion of this batch that has text could be judged. This scorer needs a prompt of "
                f"{self._scorer.model.min_context} or more messages, where a string is one, and the "
                "ready one needs English, and another speaker before the reply."
            )
        return _with_group_means(prompts, scores, is_initialized() and columns.get("trainer_state") is not None)
