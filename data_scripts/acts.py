"""Which turns of a corpus a generator learns, and which acts there are enough of."""

import logging
import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice
from typing import Any

import numpy as np
from datasets import ClassLabel, Dataset, DatasetDict, List
from datasets.fingerprint import generate_random_fingerprint

from hf_ssn.data_scripts.schema import act_names, column
from hf_ssn.modeling.causal import is_causal
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.speakers import side_of, turns_by

logger = logging.getLogger(__name__)

LEARNED = "learned"
ENOUGH_TURNS = 20
ENOUGH_SHARE = 0.1
"""Of the commonest act's turns. In a tiny corpus, every act has few."""


def all_acts(dialogues: Dataset) -> np.ndarray:
    """The label of every utterance, one dialogue after another."""
    return np.fromiter(chain.from_iterable(column(dialogues, "acts")), dtype=np.int64)


def _speakers_with_acts(dialogues: Dataset) -> set[str]:
    """A stray label does not make one: their share of labelled turns must be a tenth of the usual."""
    everyone = list(chain.from_iterable(column(dialogues, "speakers")))
    turns, labels = Counter(everyone), Counter(compress(everyone, all_acts(dialogues) >= 0))
    shares = {who: count / turns[who] for who, count in labels.items()}
    usual = sum(labels[who] * share for who, share in shares.items()) / max(1, labels.total())
    return {who for who, share in shares.items() if share >= ENOUGH_SHARE * usual}


def _by_dialogue(dialogues: Dataset, values: np.ndarray) -> list[list[Any]]:
    rest = iter(values.tolist())
    return [list(islice(rest, len(own))) for own in column(dialogues, "acts")]


def with_learned(dialogues: Dataset, learned: np.ndarray) -> Dataset:
    """The dialogues, with their `learned_turns` settled whatever becomes of their acts."""
    return dialogues.add_column(
        LEARNED, _by_dialogue(dialogues, learned), new_fingerprint=generate_random_fingerprint()
    )


def learned_turns(dialogues: Dataset, speaker: str | None = None) -> np.ndarray:
    """For every utterance, whether it is by `speaker`, a name or a role, or by default by the side that has acts.

    In a dialogue with none of the speakers who have acts, that side is the bot, or else everyone.
    """
    if LEARNED in dialogues.column_names:
        return np.fromiter(chain.from_iterable(column(dialogues, LEARNED)), dtype=bool)
    labelled = _speakers_with_acts(dialogues)

    def learned(speakers: list[str]) -> Iterable[bool]:
        if speaker:
            return map(set(turns_by(speakers, speaker)).__contains__, range(len(speakers)))
        bots = {who for who in speakers if labelled and side_of(who) == "bot"}
        return map((labelled.intersection(speakers) or bots or set(speakers)).__contains__, speakers)

    return np.fromiter(chain.from_iterable(map(learned, column(dialogues, "speakers"))), dtype=bool)


def spoken_for(config: Any, dialogues: Dataset) -> np.ndarray | None:
    """The `learned_turns` of a generator. Without acts, a causal one speaks for the bot, and any other for everyone."""
    speaker = getattr(config, "speaker", None)
    if config.acts:
        return learned_turns(dialogues, speaker)
    return chat_turns(dialogues, speaker) if is_causal(config) else None


def chat_turns(dialogues: Dataset, speaker: str | None) -> np.ndarray:
    """For every utterance, whether it is by `speaker`, or by default by the bot, or by anyone in a chat with none."""
    if speaker:
        return learned_turns(dialogues, speaker)
    chats = ((own, set(turns_by(own, "bot") or range(len(own)))) for own in column(dialogues, "speakers"))
    return np.fromiter((turn in bots for own, bots in chats for turn in range(len(own))), dtype=bool)


def check_speaker(dialogues: Dataset, speaker: str | None) -> None:
    if speaker and not learned_turns(dialogues, speaker).any():
        known = list(dict.fromkeys(chain.from_iterable(column(dialogues, "speakers"))))
        raise InputError(f"No turn of the training split is by {speaker!r}. Its speakers: {reprlib.repr(known)}.")


def with_acts(dialogues: Dataset, labels: np.ndarray, names: Sequence[str]) -> Dataset:
    """The dialogues with other acts. `labels` are as `all_acts` gives them, and are places in `names`."""
    rows, features = _by_dialogue(dialogues, labels), dialogues.features.copy()
    features["acts"] = List(ClassLabel(names=list(names)))
    return dialogues.map(
        lambda _, places: {"acts": [rows[place] for place in places]},
        with_indices=True,
        batched=True,
        features=features,
        keep_in_memory=True,
        new_fingerprint=generate_random_fingerprint(),
        desc="Choosing acts",
    )


def keeping_acts(dialogues: Dataset, names: Sequence[str], speaker: str | None = None) -> Dataset:
    """The dialogues with these acts alone, in this order, and only on the turns of any `speaker`."""
    places = np.array([*(names.index(name) if name in names else -1 for name in act_names(dialogues)), -1])
    labels = places[all_acts(dialogues)]
    return with_acts(dialogues, np.where(learned_turns(dialogues, speaker), labels, -1) if speaker else labels, names)


def learnable_acts(data: DatasetDict, speaker: str | None = None) -> DatasetDict:
    """The data without the labels that are too rare to learn, which are reported. Their turns stay, with no act."""
    names, labels, learned = act_names(data["train"]), all_acts(data["train"]), learned_turns(data["train"], speaker)
    check_speaker(data["train"], speaker)
    if not learned.all():
        logger.info(f"Of {len(learned):,} turns, the {learned.sum():,} of {speaker or 'the side with acts'} count.")
    counts = np.bincount(labels[learned & (labels >= 0)], minlength=len(names))
    enough = min(ENOUGH_TURNS, ENOUGH_SHARE * counts.max(initial=0))
    kept = [name for name, count in zip(names, counts, strict=True) if count and count >= enough]
    if rare := {name: count for name, count in zip(names, counts.tolist(), strict=True) if 0 < count < enough}:
        listed = ", ".join(f"{name} ({count})" for name, count in sorted(rare.items(), key=lambda item: -item[1]))
        logger.warning(f"Set aside, as too rare to learn: {listed}. Those {sum(rare.values())} turns have no act now.")
    if kept == names and not speaker:
        return data
    return DatasetDict({split: keeping_acts(dialogues, kept, speaker) for split, dialogues in data.items()})
