"""The 42 acts of SWBD-DAMSL (Jurafsky, Shriberg and Biasca, 1997), and how the raw tags collapse to them."""

import re

from hf_ssn.modeling.errors import InputError

CONTINUATION = "+"
TAGS = {
    "statement": "sd",
    "backchannel": "b",
    "opinion": "sv fx",
    "abandoned": "% %-",
    "agree": "aa",
    "appreciation": "ba fe",
    "yes-no-question": "qy qr",
    "non-verbal": "x",
    "yes-answer": "ny",
    "closing": "fc",
    "wh-question": "qw",
    "no-answer": "nn",
    "response-acknowledgement": "bk",
    "hedge": "h",
    "declarative-yes-no-question": "qy^d",
    "backchannel-question": "bh",
    "quotation": "^q",
    "summary": "bf",
    "other": 'fo o fw " by bc',
    "affirmative-answer": "na ny^e",
    "action-directive": "ad",
    "collaborative-completion": "^2",
    "repeat-phrase": "b^m",
    "open-question": "qo",
    "rhetorical-question": "qh",
    "hold": "^h",
    "reject": "ar",
    "negative-answer": "ng nn^e",
    "non-understanding": "br",
    "other-answer": "no",
    "opening": "fp",
    "or-clause": "qrr",
    "dispreferred-answer": "arp nd",
    "third-party-talk": "t3",
    "offer-or-commit": "oo co cc",
    "maybe": "aap am",
    "self-talk": "t1",
    "downplayer": "bd",
    "tag-question": "^g",
    "declarative-wh-question": "qw^d",
    "apology": "fa",
    "thanking": "ft",
}
ACT_OF_TAG = {CONTINUATION: CONTINUATION} | {tag: act for act, tags in TAGS.items() for tag in tags.split()}


def collapse(raw: str) -> str:
    """The act of a raw tag, or `CONTINUATION`. Of several tags, the first counts."""
    tag = re.split("[,;]", raw)[0].strip().lower()
    if tag not in ACT_OF_TAG:
        tag = re.sub(r"[()@*]", "", re.sub(r"(?<=.)\^.*", "", tag))
    if tag not in ACT_OF_TAG:
        raise InputError(f"{raw[:50]!r} is not a SWBD-DAMSL tag.")
    return ACT_OF_TAG[tag]
