"""Lessons from a user's own log: its turns with their labels, and corrupted turns beside the sound ones.

A log has faults of its own. So a turn without a label is not taught as sound: it keeps the ready scorer's verdict.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple, Self

from hf_ssn.data_scripts.corruptions.base import Chat, Corpus
from hf_ssn.data_scripts.corruptions.lessons import BROKEN, SOUND, Lesson, corrupted_lessons
from hf_ssn.data_scripts.labels import Labelled
from hf_ssn.data_scripts.schema import Dialogue, spoken_in, trace_of
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.speakers import by_user, speakers_of, system_of
from hf_ssn.modeling.transcripts import turn_ranges
from hf_ssn.modeling.verdicts import FAULTY_BELOW, Verdict, weakest_turn

MOST_UTTERANCES = 40
"""Of a chat without labels. Its later turns would cost more, and teach no more."""
CORRUPTION_WEIGHT = 0.3
"""Half of the lessons' turns are corrupted, and far fewer of a log's are broken."""
LABEL_WEIGHT = 2.0


class LoggedChat(NamedTuple):
    """`broken` has the user's labels by the index of the utterance, and `is_broken` that of the whole chat."""

    utterances: list[str]
    broken: dict[int, bool]
    is_broken: bool | None

    @classmethod
    def unlabelled(cls, dialogue: Dialogue) -> Self:
        return cls(spoken_in(dialogue)[:MOST_UTTERANCES], {}, None)

    @classmethod
    def labelled(cls, own: Labelled) -> Self:
        utterances = spoken_in(own.dialogue)
        pairs = zip(trace_of(own.dialogue).spread(range(len(utterances))), own.turns, strict=False)
        return cls(utterances, {index: label for index, label in pairs if None not in (index, label)}, own.whole)

    @property
    def chat(self) -> Chat:
        return Chat.of(self.utterances, speakers_of(self.utterances))


def _turn_labels(teacher: Scorer, chat: LoggedChat, verdicts: Sequence[Verdict]) -> dict[int, bool]:
    """A sound chat's turns are all sound. Of a broken chat that marks no turn as such, the weakest is broken."""
    counted = set(teacher.counted_turns(chat.utterances))
    if chat.is_broken is False:
        return dict.fromkeys(counted, False) | chat.broken
    open_turns = counted - chat.broken.keys()
    weakest = weakest_turn([own.parts.get("score") if n in open_turns else None for n, own in enumerate(verdicts)])
    if chat.is_broken and weakest is not None and not any(chat.broken.values()):
        return chat.broken | {weakest: True}
    return chat.broken


def _true_turns(teacher: Scorer, chat: LoggedChat, verdicts: Sequence[Verdict]) -> Lesson:
    """A turn is judged at its last message, so that one gets the labels. It is broken if any of its messages is."""
    broken, speakers = _turn_labels(teacher, chat, verdicts), speakers_of(chat.utterances)
    lesson: Lesson = [
        {"role": speaker, "content": text} for speaker, text in zip(speakers, chat.utterances, strict=True)
    ]
    is_user = by_user(speakers)
    for turn in turn_ranges(chat.utterances):
        if (verdict := verdicts[last := turn[-1]]).pushback is None:  # A rule has judged it, or nothing has.
            continue
        if labels := [broken[index] for index in turn if index in broken]:
            lesson[last] |= {"grade": BROKEN if any(labels) else SOUND, "weight": LABEL_WEIGHT}
        else:
            lesson[last] |= {"score": verdict.parts["score"], "fault": verdict.fault}
        lesson[last] |= {"pushback": verdict.pushback} if is_user[last] else {}
    return lesson


def _is_sound(message: dict[str, Any]) -> bool:
    return message.get("grade") == SOUND or message.get("score", 0.0) >= FAULTY_BELOW


def log_lessons(teacher: Scorer, chats: Sequence[LoggedChat], rng: Random) -> Iterator[list[Lesson]]:
    """Give each chat its lessons: the chat itself, and then its corruptions."""
    plain = [own.chat for own in chats]
    corruptions = corrupted_lessons(Corpus.of(plain), plain, rng)
    for chat, verdicts, corrupted in zip(
        chats, teacher.stream(own.utterances for own in chats), corruptions, strict=True
    ):
        lessons = [whole := _true_turns(teacher, chat, verdicts)]
        for *context, reply in corrupted:
            if _is_sound(whole[len(context)]):
                others = [other | {"weight": CORRUPTION_WEIGHT} for other in reply["others"]]
                lessons.append([*context, reply | {"weight": CORRUPTION_WEIGHT, "others": others}])
        opening = [{"role": "system", "content": system}] if (system := system_of(chat.utterances)) else []
        yield [[*opening, *lesson] for lesson in lessons]
