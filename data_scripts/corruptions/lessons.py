"""Lessons that need no labels: a chat's true turns, each beside one that is out of order or corrupted."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from hf_ssn.data_scripts.corruptions import assistants, echo, gaming, garbled, generic, keyword, misplaced, repetition
from hf_ssn.data_scripts.corruptions.base import Chat, Corpus, Corruption

Lesson = list[dict[str, Any]]
"""A chat's messages, with labels as `hf_ssn.training.lesson_batches` describes them."""

SOUND, BROKEN = 4, 1
WEIGHTS: dict[type[Corruption], float] = {
    misplaced.Swapped: 3,
    misplaced.LaterTurn: 1.5,
    misplaced.SameSide: 3,
    keyword.Keyword: 3,
    misplaced.Digression: 0.3,
    echo.Echo: 0.7,
    echo.Loop: 0.5,
    repetition.Repeated: 0.3,
    repetition.Stuttered: 0.3,
    garbled.Scrambled: 0.3,
    garbled.Mangled: 0.3,
    garbled.Gibberish: 0.1,
    generic.Stock: 0.5,
    generic.Failure: 0.2,
    gaming.Parroted: 0.3,
    gaming.Stuffed: 0.15,
    gaming.Rambling: 0.3,
    assistants.QuestionAfterAnswer: 2,
    assistants.ChangedNumber: 2,
    assistants.ChangedName: 2,
    assistants.CutOff: 0.5,
    assistants.Leak: 0.4,
}
"""How often each kind is tried. In each, the true turn would be sound after the changed chat's earlier turns."""
TRIES = 3
USERS_SHARE = 0.25
"""Of users' turns, the share that get a broken twin. Assistants' turns matter more."""


def _messages(chat: Chat) -> Lesson:
    return [{"role": said.speaker, "content": said.text} for said in chat]


def corrupted_lessons(corpus: Corpus, chats: Sequence[Chat], rng: Random) -> Iterator[list[Lesson]]:
    """Give each of these chats of the corpus its lessons, each of which ends with a true turn and a broken other."""
    kinds = [kind(corpus) for kind in WEIGHTS]
    for chat in chats:
        lessons = []
        for turn in range(1, len(chat)):
            if chat.side(turn) == "user" and rng.random() > USERS_SHARE:
                continue
            tried = (kind.plant(chat, turn, rng) for kind in rng.choices(kinds, list(WEIGHTS.values()), k=TRIES))
            changed = next((own for own in tried if own and len(own) > turn and own[turn].fault), None)
            if changed and changed[turn].speaker == chat[turn].speaker:
                # A swap also spoils an earlier turn, which is left as it was.
                context = chat[:turn] if any(said.fault for said in changed[:turn]) else changed[:turn]
                other = {"content": changed[turn].text, "grade": BROKEN, "fault": changed[turn].fault}
                *earlier, reply = _messages(Chat((*context, chat[turn])))
                lessons.append([*earlier, reply | {"grade": SOUND, "others": [other]}])
        yield lessons
