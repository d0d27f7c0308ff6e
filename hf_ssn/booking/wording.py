"""The text of a move: from the data's templates, or where they have none, from the sentences here."""

from collections.abc import Mapping

from hf_ssn.booking.data.schema import Shape
from hf_ssn.booking.moves import BOOKED, DONT_CARE, NO_MATCH, Move

USER, AGENT = "usr", "agt"
BARE = {
    "inform": "That is all I can tell you.",
    "closing": "I give up. Goodbye.",
    "thanks": "Thank you.",
    "deny": "No, that is not right.",
    "confirm_question": "Could you say that again?",
    "confirm_answer": "All right.",
}
NAMES = {
    "distanceconstraints": "area",
    "moviename": "film",
    "numberofpeople": "number of tickets",
    "starttime": "start time",
    "taskcomplete": "booking",
    "theater_chain": "theater chain",
    "video_format": "format",
    "zip": "zip code",
}


def _composed(move: Move, speaker: str) -> str:
    told = {NAMES.get(slot, slot): value for slot, value in move.inform.items()}
    if told.get("booking") == BOOKED:
        return f"Booked. {'; '.join(f'{name}: {value}' for name, value in told.items() if name != 'booking')}."
    sentences = [f"The {name} is {value}." for name, value in told.items()]
    if move.act == "request" and move.request:
        name = NAMES.get(move.request, move.request)
        asked = "Can I book tickets?" if name == "ticket" else f"Which {name} is available?"
        sentences.append(asked if speaker == USER else f"Which {name} would you like?")
    return " ".join(sentences) or BARE[move.act]


def text(move: Move, speaker: str, templates: Mapping[Shape, Mapping[str, str]]) -> str:
    if move.inform.get("taskcomplete") == NO_MATCH:
        return "No showing meets all of that."
    for slot, value in move.inform.items():
        if value == NO_MATCH:
            return f"{slot} is not available!"
    if move.inform and all(value == DONT_CARE for value in move.inform.values()):
        return DONT_CARE
    shape = (move.act, frozenset(move.inform), frozenset([move.request] if move.request else []))
    if not (sentence := templates.get(shape, {}).get(speaker)):
        return _composed(move, speaker)
    for slot, value in move.inform.items():
        sentence = sentence.replace(f"${slot}$", value, 1)
    return sentence
