"""A dialogue with the scorer's verdicts, and the forms in which they are given to the user."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from hf_ssn.data_scripts.schema import Dialogue, spoken_in, trace_of
from hf_ssn.modeling.speakers import is_left_waiting, speakers_of
from hf_ssn.modeling.verdicts import FOREIGN, Score, weakest_turn

PREFIX = "coherence"
"""Of the names of the columns that are added to a user's records."""
OF_A_DIALOGUE = {"score": pa.float64(), "faults": pa.list_(pa.string())}
OF_ITS_TURNS = {
    "turn_scores": pa.list_(pa.float64()),
    "turn_faults": pa.list_(pa.string()),
    "weakest_turn": pa.int64(),
    "pushback_turns": pa.list_(pa.int64()),
}
OF_ONE_TURN = {"turn_score": pa.float64(), "turn_fault": pa.string(), "turn_pushback": pa.bool_()}
SCORER = {"scorer": pa.string()}


def added_columns(kinds: dict[str, pa.DataType], has_pushback: bool) -> dict[str, pa.DataType]:
    """These columns and the scorer's, without those of pushback if the scorer does not find it."""
    return {name: kind for name, kind in (kinds | SCORER).items() if has_pushback or "pushback" not in name}


class Turn(NamedTuple):
    """`counts` tells whether its dialogue is judged on it. `pushback` is None unless a scorer has looked for it."""

    speaker: str
    text: str
    score: Score
    fault: str | None
    is_foreign: bool
    counts: bool
    pushback: bool | None = None


def rounded(score: Score) -> Score:
    return None if score is None else round(score, 4)


def judged_turns(texts: list[str], diagnosis: dict[str, Any], counted: list[int]) -> Iterator[Turn]:
    judged_on = set(counted)
    for turn, (speaker, text, own) in enumerate(zip(speakers_of(texts), texts, diagnosis["turns"], strict=True)):
        is_foreign = FOREIGN.items() <= own.items()
        yield Turn(
            speaker, str(text), rounded(own["score"]), own["fault"], is_foreign, turn in judged_on, own.get("pushback")
        )


def weakest_of(turns: list[Turn]) -> int | None:
    return weakest_turn([turn.score if turn.counts else None for turn in turns])


class Scored(NamedTuple):
    dialogue: Dialogue
    score: Score
    is_foreign: bool
    turns: list[Turn]

    @classmethod
    def of(cls, dialogue: Dialogue, diagnosis: dict[str, Any], counted: list[int]) -> "Scored":
        turns = list(judged_turns(spoken_in(dialogue), diagnosis, counted))
        return cls(dialogue, rounded(diagnosis["score"]), FOREIGN.items() <= diagnosis.items(), turns)

    @property
    def unscored(self) -> str | None:
        """Why it has no score, if it has none: "language", "no_reply" or "too_short"."""
        if self.score is not None:
            return None
        has_reply = len({turn.speaker for turn in self.turns}) > 1 and any(turn.counts for turn in self.turns[1:])
        has_reply &= not is_left_waiting([turn.text for turn in self.turns], [turn.speaker for turn in self.turns])
        return "language" if self.is_foreign else "too_short" if has_reply else "no_reply"

    def result(self, scorer: str) -> dict[str, Any]:
        """The dialogue's line, whose turns are counted as the user's own record counts them."""
        trace, silence = trace_of(self.dialogue), Turn("", "", None, None, False, False)
        turns = [turn or silence for turn in trace.spread(self.turns)]
        foreign = [place for place, turn in enumerate(turns) if turn.is_foreign]
        pushback = [place for place, turn in enumerate(turns) if turn.pushback]
        return {
            "id": self.dialogue["id"],
            "score": self.score,
            **(FOREIGN if self.is_foreign else {}),
            "faults": list(dict.fromkeys(turn.fault for turn in turns if turn.fault and turn.counts)),
            "turn_scores": [turn.score for turn in turns],
            "turn_faults": [turn.fault for turn in turns],
            **({"pushback_turns": pushback} if any(turn.pushback is not None for turn in turns) else {}),
            **({"foreign_turns": foreign} if foreign else {}),
            "weakest_turn": weakest_of(turns),
            **trace.reported(),
            "scorer": scorer,
        }
