"""What the judge learns from: true turns, and those with a planted fault or a harmless change."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.data_scripts.corruptions.planting import plant, restyled
from hf_ssn.data_scripts.splits import text_key
from hf_ssn.modeling.devices import has_bfloat16
from hf_ssn.modeling.judge import Evidence
from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.modeling.scorer import TURNS_PER_BATCH, Dialogues
from hf_ssn.modeling.speakers import spoken_by
from hf_ssn.modeling.weighing import FAULTS
from hf_ssn.training.collators import SHORTENED_SHARE
from scripts.open_corpora import JUDGED_SHARES, unseen_chats

NEIGHBOURS = 30
LONGEST_CHAT = 16
TURNS_A_SHARE = 60_000
TRIES = 1.5
UNNAMED_SHARE = 0.3
TRUE = "true"


class Case(NamedTuple):
    """`rival` is the number of the case with the true turn that this one replaces, or -1."""

    texts: list[str]
    kind: str
    fault: str | None
    rival: int


class Lessons(NamedTuple):
    """
    Attributes:
        labels: 0 for a sound turn, and else 1 more than its fault's place in `FAULTS`.
    """

    evidence: Evidence
    kinds: list[str]
    labels: Tensor
    rivals: Tensor


def _shown(chat: Chat, turn: int, rng: Random) -> list[str]:
    """Callers often have only the last utterance or two, and often no names that tell a user from a bot."""
    is_short, is_unnamed = rng.random() < SHORTENED_SHARE, rng.random() < UNNAMED_SHARE
    own = chat[max(0, turn - rng.randint(2, 3)) if is_short else 0 : turn + 1]
    return spoken_by((said.text for said in own), (f"{said.speaker}?" if is_unnamed else said.speaker for said in own))


def _is_said_again(chat: Chat, turn: int) -> bool:
    """The corpora have loops of their own, which must not be taught as sound."""
    key = text_key([chat[turn].text])
    return len(chat[turn].text.split()) > 3 and any(text_key([said.text]) == key for said in chat[:turn])


def _cases(chats: Sequence[Chat], first: int, rng: Random, order: bool) -> list[Case]:
    cases: list[Case] = []
    places, seed, last = {}, 0.0, None
    for kind, chat, turn, changed in plant(chats, TRIES, rng):
        if not order and any(said.fault == "out_of_order" for said in changed):
            continue
        if chat is not last:
            seed, last = rng.random(), chat
            places = {own: first + len(cases) + place for place, own in enumerate(_true_turns(chat))}
            cases += [Case(_shown(chat, own, Random(seed + own)), TRUE, None, -1) for own in places]
        for own in changed.changes_from(chat):
            said, before = changed[own], changed[own - 1]
            if before.fault and not said.fault and (changed.side(own) == "bot" or before.fault != "off_topic"):
                continue  # What follows a fault is sound only as a person's going on in spite of it.
            rival = places.get(own, -1) if changed[:own] == chat[:own] and own == turn else -1
            name = kind if said.fault or not before.fault else f"after_{kind}"
            cases.append(Case(_shown(changed, own, Random(seed + own)), name, said.fault, rival))
    return cases


def _true_turns(chat: Chat) -> list[int]:
    return [turn for turn in range(1, len(chat)) if not _is_said_again(chat, turn)]


def _neighbourhoods(folder: Path, share: float, rng: Random) -> Iterator[list[Chat]]:
    """Each corpus gives its share of the turns. A small one goes round several times, with other changes."""
    for name, own_share in JUDGED_SHARES.items():
        wanted = share * TURNS_A_SHARE * own_share
        chats = unseen_chats(folder, name)
        groups = [chats[start : start + NEIGHBOURS] for start in range(0, len(chats), NEIGHBOURS)]
        while wanted > 0:
            for group in rng.sample(groups, len(groups)):
                if wanted > 0:
                    yield (own := [restyled(Chat(chat[:LONGEST_CHAT]), rng, shorten=False) for chat in group])
                    wanted -= sum(map(len, own))


def gather(model: DiagnosingSSN, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Evidence:
    parts = []
    for start in tqdm(range(0, len(dialogues), 2 * TURNS_PER_BATCH), desc="Reading", leave=False):
        with torch.autocast(model.device.type, torch.bfloat16, enabled=has_bfloat16()):
            parts.append(model.gather_evidence(tokenizer, dialogues[start : start + 2 * TURNS_PER_BATCH]))
    return Evidence(*(torch.cat(own).cpu() for own in zip(*parts, strict=True)))


def make_lessons(
    model: DiagnosingSSN, tokenizer: PreTrainedTokenizerBase, folder: Path, share: float, order: bool
) -> Lessons:
    """Without `order`, no lesson has a turn that is out of order."""
    rng = Random(0)
    cases: list[Case] = []
    for chats in _neighbourhoods(folder, share, rng):
        cases += _cases(chats, len(cases), rng, order)
    labels = [None, *FAULTS]
    return Lessons(
        gather(model, tokenizer, [case.texts for case in cases]),
        [case.kind for case in cases],
        torch.tensor([labels.index(case.fault) for case in cases]),
        torch.tensor([case.rival for case in cases]),
    )
