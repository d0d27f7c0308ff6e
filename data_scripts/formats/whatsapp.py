"""WhatsApp's text export, from Android or iOS, with any locale's dates and clock."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hf_ssn.data_scripts.reading.base import NOTICE, Format, Message
from hf_ssn.data_scripts.reading.parts import Part

MARK, LONGEST_NAME = "\u200e", 60
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_DATE = r"(?P<a>\d{1,4})[./-] ?(?P<b>\d\d?)[./-] ?(?P<c>\d{1,4})"
_CLOCK = r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.]\d\d)?"
_WORDS = r"[^\d\[\]:-]"
HEADERS = [
    re.compile(rf"{_DATE}(?P<before>{_WORDS}{{1,20}}){_CLOCK}(?P<after>{_WORDS}{{0,16}}?) [-–] "),  # Android.
    re.compile(rf"\[{_DATE}(?P<before>{_WORDS}{{1,20}}){_CLOCK}(?P<after>{_WORDS}{{0,16}})\] "),  # iOS.
    re.compile(rf"{_DATE}(?P<before>,? ){_CLOCK}(?P<after>(\s[APap][Mm])?): "),  # Older iOS.
    re.compile(rf"\[{_CLOCK}(?P<before>)(?P<after>{_WORDS}{{1,12}}){_DATE}\] "),  # Copied from WhatsApp Web.
]
AFTERNOON = re.compile(r"(?i)p\.?\s?m|nachm|abends|tarde|noite|noche|ös|ch\b|μ\.μ|下午|晚上|傍晚|中午|午後|오후|م")
MORNING = re.compile(r"(?i)a\.?\s?m|vorm|nachts|madrugada|öö|sa\b|π\.μ|上午|凌晨|午前|오전|ص")
NOTICE_WORDS = re.compile(r'["“„«]| (changed|created|added|removed) ')
# Android's placeholders are in the phone's language. Those of iOS, and its notices, have a direction mark before them.
PLACEHOLDER = re.compile(
    r"<[^<>/=]{1,30} [^<>/=]{1,30}>|<[^\x00-\x7f]+>|null|(This message was deleted|You deleted this message)\.?"
    r"|(Se eliminó este mensaje|Mensagem apagada|Diese Nachricht wurde gelöscht|Ce message a été supprimé)\.?"
    r"|Missed (voice|video) call|Waiting for this message|(live )?location(: https://\S+| shared)"
    r"|.+(?<= \(file attached\))|[A-Z]{3}-\d{8}-WA\d+\.\w+ \(.+\)"
)
LAST_MARK = re.compile(
    f"^.*{MARK}document omitted| ?{MARK}(<[^<>]*>|\\w+ omitted)| <(This message was edited|Se editó este mensaje"
    r"|Mensagem editada|Diese Nachricht wurde bearbeitet|Ce message a été modifié)\.?>"
)


def _without_header_marks(line: str) -> str:
    """The marks after the speaker's name stay, as they tell a placeholder."""
    if line.isascii():
        return line
    header, colon, text = line.replace(":\xa0", ": ", 1).partition(": ")
    return DIRECTION_MARKS.sub("", header).replace("\xa0", " ") + colon + text


def _header(part: Part) -> re.Pattern[str] | None:
    lines = [_without_header_marks(line) for line in part.top if line.strip()]
    for header in HEADERS:
        bodies = [line[found.end() :] for line in lines if (found := header.match(line))]
        starts_so = any(map(header.match, lines[: 5 if len(bodies) > 1 else 1]))
        if starts_so and any(": " in body for body in bodies):
            return header
    return None


@lru_cache(maxsize=1024)
def _hour(first: str, second: str, third: str, hour: str, before: str, after: str) -> str:
    """In a form that dateutil reads. The digits may be of any script."""
    hours = int(hour)
    if AFTERNOON.search(before + after):
        hours = hours % 12 + 12
    elif MORNING.search(before + after):
        hours %= 12
    return f"{int(first)}/{int(second)}/{int(third):02} {hours}:00"


def _said(body: str) -> tuple[str, str | None]:
    """The speaker and the text. A notice has no speaker."""
    speaker, colon, text = body.partition(": ")
    if not colon or len(speaker) > LONGEST_NAME or "\n" in speaker or NOTICE_WORDS.search(speaker):
        return "", None
    if (text.startswith(MARK) and not text.startswith(f"{MARK}@")) or text.startswith("POLL:\n"):
        text = ""
    elif "<" in text or not text.isascii():
        text = DIRECTION_MARKS.sub("", LAST_MARK.sub("", text))
    first, _, caption = text.strip().partition("\n")
    return speaker.removeprefix("~").strip(), (caption if PLACEHOLDER.fullmatch(first) else text).strip() or None


def _message(part: Part, place: str, stamp: re.Match[str], lines: list[str]) -> Message:
    speaker, text = _said("\n".join(map(str.rstrip, lines)))
    time = part.clock.past(_hour(*stamp.group("a", "b", "c", "hour", "before", "after")), 60 * int(stamp["minute"]))
    # The file's order is the true one, even where the phone has changed its time zone.
    return Message(part.title, speaker, text, time, place=place, turn="1", endless=True, silence=NOTICE)


def read(part: Part) -> Iterator[Message]:
    header = _header(part) or HEADERS[0]
    current: tuple[str, re.Match[str], list[str]] | None = None
    for place, line in part.lines():
        if stamp := header.match(_without_header_marks(line)):
            if current:
                yield _message(part, *current)
            current = place, stamp, [stamp.string[stamp.end() :]]
        elif current:
            current[2].append(line)
        elif line.strip():
            part.skip(place, "text before the first message")
    if current:
        yield _message(part, *current)


FORMAT = Format("whatsapp", lambda part: bool(_header(part)), read, holds="text", export=True, has_records=False)
