"""Bot frameworks' streams of events, of which some are messages: Rasa's, and Microsoft Bot Framework's activities."""

from collections.abc import Iterator

from hf_ssn.data_scripts.io.columns import Found
from hf_ssn.data_scripts.reading.base import Format, Message
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import names_dialogues
from hf_ssn.data_scripts.reading.rows import RowReader

RASA: Found = {"dialogue": ["sender_id"], "text": ["text"], "speaker": []}
# A bot's replies all name the message that they answer, and are no alternatives to one another.
ACTIVITIES: Found = {"dialogue": ["conversation"], "text": ["text"], "parent": []}


def _is_rasa(part: Part) -> bool:
    events = (row.get("event") for row in part.objects if "sender_id" in row)
    return any(event in ("user", "bot") for event in events) and not names_dialogues(part)


def matches(part: Part) -> bool:
    activities = (row for row in part.objects if "type" in row and isinstance(row.get("from"), dict))
    return _is_rasa(part) or any(isinstance(row.get("conversation"), dict) for row in activities)


def read(part: Part) -> Iterator[Message]:
    return RowReader(part, RASA if _is_rasa(part) else ACTIVITIES).messages()


FORMAT = Format("bot-events", matches, read)
