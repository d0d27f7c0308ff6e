"""The scorer that the commands, the reward, the metric and the playground call."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import tee
from os import PathLike
from typing import Any

import torch

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import best_device, load_model
from hf_ssn.modeling.messages import checked_text, is_blank, spoken_turn, without_reasoning
from hf_ssn.modeling.scorer import Score, Scorer, ScoringModel, mean_score


def _turns(messages: Sequence[Any]) -> list[tuple[str, str] | None]:
    """Each message's speaker and text, or None where nobody speaks. Strings are by two speakers in turn."""
    if not isinstance(messages, list | tuple):
        raise InputError(f"Expected a list of strings or of messages, not {reprlib.repr(messages)}.")
    if any(isinstance(message, Mapping) for message in messages):
        return list(map(spoken_turn, messages))
    texts = (without_reasoning(checked_text(text, "An utterance")) for text in messages)
    return [("AB"[turn % 2], text) for turn, text in enumerate(texts)]


class CoherenceScorer(Scorer):
    """Scores how coherent chats and their turns are, from 0 to 1. What cannot be judged has the score None.

    Args:
        model: The folder or the Hub id of a trained scorer.
        device: By default, a GPU if there is one.

    Example:
        scorer = CoherenceScorer("runs/mine/ssn")
        scorer.diagnose(["Is the shop open?", "Until six."])
    """

    def __init__(self, model: str | PathLike[str], device: str | torch.device | None = None) -> None:
        loaded, tokenizer = load_model(model, ScoringModel)
        super().__init__(loaded.to(device or best_device()), tokenizer)

    def score_chats(self, chats: Iterable[Mapping[str, Any]], part: str = "score") -> Iterator[list[Score]]:
        """The turns' scores of each chat, which has `utterances` and `speakers`. It reads only a few batches ahead."""
        chats, ahead = tee(chats)
        for chat, scores in zip(chats, self.stream((chat["utterances"] for chat in ahead), part), strict=True):
            heard = set()
            judged: list[Score] = []
            for speaker, text, score in zip(chat["speakers"], chat["utterances"], scores, strict=True):
                if is_blank(text):
                    judged.append(0.0)
                else:
                    heard.add(speaker)
                    judged.append(score if len(heard) > 1 else None)  # Until a second one speaks, none is a reply.
            yield judged

    def diagnose(self, messages: Sequence[Any]) -> Any:
        """`{"score": ..., "turns": [{"score": ...}, ...]}`, with an entry in `turns` for each message.

        Args:
            messages: Strings or `{"role", "content"}` messages, oldest first. A list of such lists gives a list.
        """
        several = isinstance(messages, list | tuple) and any(isinstance(item, list | tuple) for item in messages)
        dialogues = [_turns(own) for own in (messages if several else [messages])]
        spoken = ([turn for turn in turns if turn] for turns in dialogues)
        chats = ({"speakers": [who for who, _ in own], "utterances": [text for _, text in own]} for own in spoken)
        results = []
        for turns, scores in zip(dialogues, self.score_chats(chats), strict=True):
            rest = iter(scores)
            by_message = [{"score": next(rest) if turn else None} for turn in turns]
            results.append({"score": mean_score(scores), "turns": by_message})
        return results if several else results[0]
