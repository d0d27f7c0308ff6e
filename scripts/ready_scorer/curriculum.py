"""What the ready scorer reads in each stage of its training: a list of chats, each with its lessons."""

from collections import defaultdict
from pathlib import Path
from random import Random

from hf_ssn.data_scripts.corruptions.base import Chat, Corpus, Said
from hf_ssn.data_scripts.corruptions.lessons import SOUND, Lesson, corrupted_lessons
from scripts.labelled_data.corpora import load_corpus
from scripts.labelled_data.lessons import lessons

PEOPLE_TALKING = {"self_dialogue": 1000, "synthetic_persona_chat": 300, "persuasion": 100, "mts_dialog": 130}
ASSISTANTS_TALKING = {"multiwoz21": 200, "star": 200, "taskmaster4": 130, "botbots_tasks": 50, "mtbench101": 40}
"""How many chats of each corpus the order stage reads."""
PIECE_TURNS = (3, 8)
"""The fewest and the most turns of a chat that the order stage reads."""

SHARES = {
    "written": (0.34, 0.17, 0.025),
    "short": (0.5, 0.3, 0.05),
    "long": (0.65, 0.35, 0),
    "brief": (0, 0.9, 0.1),
    "near": (0, 1, 0.08),
    "plain": (0, 0, 1),
    "tau_retail": (0.6, 0.4, 0.06),
    "chatchecker": (1, 1, 0.2),
    "dbdc3_dev": (0.6, 0.8, 0.15),
    "ji2022_dialog": (0.25, 0.2, 0.03),
    "ieval": (0.3, 0.3, 0.05),
    "halie_dialogue": (0.3, 0.2, 0),
    "self_dialogue": (0.5, 0.4, 0.05),
    "synthetic_persona_chat": (0.5, 0.4, 0),
    "persuasion": (0.2, 0.1, 0),
    "mts_dialog": (0.3, 0.3, 0),
    "ubuntu_irc": (0.2, 0.1, 0),
    "botbots_tasks": (0.1, 0.06, 0),
    "botbots_reasoning": (0.03, 0.02, 0),
    "mtbench101": (0.1, 0.06, 0),
    "mtrag_un": (0.08, 0.05, 0),
    "mteval": (0.1, 0.05, 0),
    "oasst_100_trees": (0.2, 0.15, 0),
    "mathconverse": (0.25, 0.15, 0),
    "star": (0.3, 0.2, 0),
    "multiwoz21": (0.3, 0.2, 0),
    "taskmaster4": (0.4, 0.3, 0),
}
"""The share of a source's labelled chats that each round reads. A round reads on from where the last one stopped.

A source is a corpus, or the written chats whose ids start with its name.
"""
ROUNDS = len(SHARES["written"])
CHIT_CHAT = ("dbdc3_dev", "ji2022_dialog", "ieval", "halie_dialogue", "self_dialogue", "synthetic_persona_chat")
CHIT_CHAT_WEIGHT = 0.6
"""Chit-chat has several times as many labels for each token as an assistant's chat."""
PLANTED_SHARE = 0.15
"""Of the faults that were planted in a labelled chat."""
NAMELESS_SHARES = {True: 0.3, False: 0.08}
"""The share of chit-chat, and of other chats, whose speakers lose their roles, as in a list of plain strings."""
USERS_WEIGHT = 0.15
"""Nobody graded users' turns, which count as sound with this weight."""
REVISED_SHARES = (0.12, 0.12, 0.03)
"""Each round reads this share of the order stage's amount, of new chats, so that the stage is not forgotten."""


def _without_roles(lesson: Lesson) -> Lesson:
    names = {"user": "A", "assistant": "B"}
    return [message | {"role": names.get(message["role"], message["role"])} for message in lesson]


def _piece(chat: Chat, are_people: bool, rng: Random) -> Chat:
    """People's chats are entered anywhere, and either of them may stand for the assistant."""
    length = rng.randint(*PIECE_TURNS)
    if not are_people:
        return Chat(chat[: length + 2])
    start = rng.choice([0, rng.randrange(max(1, len(chat) - length))])
    names = rng.choice([("A", "B"), ("A", "B"), ("user", "assistant"), ("assistant", "user")])
    return Chat(Said(names[turn % 2], said.text) for turn, said in enumerate(chat[start : start + length]))


def order_stage(folder: Path, rng: Random, share: float = 1.0) -> list[list[Lesson]]:
    """Draw unlabelled chats, and corrupt their turns."""
    drawn: list[list[Lesson]] = []
    for name, count in (PEOPLE_TALKING | ASSISTANTS_TALKING).items():
        sources = (own["messages"] for own in load_corpus(folder, name) if own["split"] == "train")
        chats = [Chat(Said(message["role"], message["content"]) for message in own) for own in sources]
        pieces = [_piece(chat, name in PEOPLE_TALKING, rng) for chat in chats]
        drawn += corrupted_lessons(Corpus.of(pieces), rng.sample(pieces, round(share * count)), rng)
    rng.shuffle(drawn)
    return drawn


def _with_sound_users(lesson: Lesson) -> Lesson:
    return [
        message | {"grade": SOUND, "sound_weight": USERS_WEIGHT} if message["role"] == "user" else message
        for message in lesson
    ]


def _weighed(lesson: Lesson, weight: float) -> Lesson:
    return [
        message | {"weight": weight, "others": [other | {"weight": weight} for other in message.get("others", ())]}
        for message in lesson
    ]


def _source(corpus: str, chat_id: str) -> str:
    return next(filter(chat_id.startswith, SHARES), corpus) if corpus == "written" else corpus


def lesson_round(folder: Path, number: int, rng: Random) -> list[list[Lesson]]:
    """Draw the labelled chats of a round, the first of which has the `number` 0."""
    by_source: dict[str, dict[str, list[Lesson]]] = defaultdict(dict)
    for kind, found in lessons(folder).items():
        for lesson in found:
            chats = by_source[_source(lesson["corpus"], lesson["id"])]
            if kind != "planted" or (lesson["id"] in chats and rng.random() < PLANTED_SHARE):
                chats.setdefault(lesson["id"], []).append(lesson["messages"])
    drawn = order_stage(folder, rng, REVISED_SHARES[number])
    for source, chats in by_source.items():
        ids = sorted(chats, key=lambda name: Random(name).random())
        counts = [round(share * len(ids)) for share in SHARES.get(source, ())]
        is_chit_chat = source in CHIT_CHAT
        for place in range(sum(counts[:number]), sum(counts[: number + 1])):
            own = [_with_sound_users(lesson) for lesson in chats[ids[place % len(ids)]]]
            own = [_weighed(lesson, CHIT_CHAT_WEIGHT) for lesson in own] if is_chit_chat else own
            drawn.append(list(map(_without_roles, own)) if rng.random() < NAMELESS_SHARES[is_chit_chat] else own)
    rng.shuffle(drawn)
    return drawn
