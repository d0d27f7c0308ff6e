"""WhatsApp's text export, from Android or iOS, with any locale's dates and clock."""

import re
from collections.abc import Iterator

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.times import Time
from hf_ssn.data_scripts.reading.base import NOTICE, Format, Message
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import utterance

DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_STAMP = (
    r"(?:(?P<a>\d{1,4})[./-] ?(?P<b>\d\d?)[./-] ?(?P<c>\d{1,4})(?P<before>[^\d\[\]:]{1,20})"
    r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.]\d\d)?(?P<after>[^\d\[\]:-]{0,16}?))"
)
HEADERS = [
    re.compile(rf"{_STAMP} [-–] "),
    re.compile(rf"\[{_STAMP}\] "),
    re.compile(rf"{_STAMP}: "),
    re.compile(  # Copied from WhatsApp Web.
        r"\[(?P<hour>\d\d?):(?P<minute>\d\d)(?P<before>)(?P<after>\D{1,12})(?P<a>\d{1,4})[./-](?P<b>\d\d?)[./-](?P<c>\d{1,4})\] "
    ),
]
AFTERNOON = re.compile(r"(?i)p\.?\s?m|nachm|abends|tarde|noite|noche|ös|ch\b|μ\.μ|下午|晚上|傍晚|中午|午後|오후|م")
MORNING = re.compile(r"(?i)a\.?\s?m|vorm|nachts|madrugada|öö|sa\b|π\.μ|上午|凌晨|午前|오전|ص")
# Android has its placeholders in the phone's language. On iOS, they start with a direction mark.
PLACEHOLDER = re.compile(
    r"<[^<>/=]*[ ][^<>/=]*>|<[^\x00-\x7f]+>|null|This message was deleted\.?|You deleted this message\.?"
    r"|Missed (voice|video) call|Waiting for this message|(live )?location(: https://\S+| shared)"
)
ATTACHMENT = re.compile(r"[^\n]{1,150}\.\w{2,5} \([^()\d]{3,30}\)(\n|$)")
ATTACHED = re.compile("\u200e<[^<>]*>| ?<This message was edited>")
ATTACHMENT_NAME = re.compile(r"[A-Z]{3}-\d{8}-WA|[^\n]*\(file attached\)")
NOTICE_VERB = re.compile(r'["“„«]| (changed|created|added|removed) ')


def _header(part: Part) -> re.Pattern[str] | None:
    first = next((DIRECTION_MARKS.sub("", line).strip() for line in part.top if line.strip()), "")
    return next((header for header in HEADERS if header.match(first + " ")), None)


def _time(stamp: re.Match[str], part: Part) -> Time:
    hour, words = int(stamp["hour"]), stamp["before"] + stamp["after"]
    hour = hour % 12 + 12 if AFTERNOON.search(words) else hour % 12 if MORNING.search(words) else hour
    return part.clock.read_if_time(
        f"{int(stamp['a'])}/{int(stamp['b'])}/{int(stamp['c'])} {hour}:{int(stamp['minute']):02}"
    )


def _said(body: str) -> tuple[str, str | None]:
    """The speaker and the text. A notice has no speaker."""
    speaker, colon, text = body.partition(": ")
    if not colon or "\n" in speaker or NOTICE_VERB.search(speaker):
        return "", None
    speaker = DIRECTION_MARKS.sub("", speaker).removeprefix("~").strip()
    if not text.isascii():
        if (
            text.startswith("\u200e")
            and not text.startswith("\u200e@")
            or text.endswith(" omitted")
            and "\u200e" in text
        ):
            return speaker, None
        text = DIRECTION_MARKS.sub("", ATTACHED.sub("", text))
    if ATTACHMENT_NAME.match(text) and (attachment := ATTACHMENT.match(text)):
        text = text[attachment.end() :]  # Its caption.
    first, _, caption = text.removesuffix(" <This message was edited>").strip().partition("\n")
    return speaker, utterance(caption if PLACEHOLDER.fullmatch(first) else f"{first}\n{caption}") or None


def read(part: Part) -> Iterator[Message]:
    def message(place: str, stamp: re.Match[str], lines: list[str]) -> Message:
        with at(place):
            speaker, text = _said("\n".join(lines))
        time = _time(stamp, part)
        return Message(part.title, speaker, text, time, place=place, turn="1", endless=True, silence=NOTICE)

    header = _header(part) or HEADERS[0]
    current: tuple[str, re.Match[str], list[str]] | None = None
    for place, line in part.lines():
        start = (
            line
            if line.isascii()
            else DIRECTION_MARKS.sub("", line[: line.find(":", 1) + 1]) + line[line.find(":", 1) + 1 :]
        )
        if stamp := header.match(start):
            if current:
                yield message(*current)
            current = place, stamp, [start[stamp.end() :]]
        elif current:
            current[2].append(line)
        elif line.strip():
            part.skip(place, "text before the first message")
    if current:
        yield message(*current)


FORMAT = Format("whatsapp", lambda part: bool(_header(part)), read, holds="text", export=True, has_records=False)
