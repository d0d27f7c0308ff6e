"""Messages as lists of sentences. The encoder reads each distinct one once, so a long answer costs only its length."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, chain

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .encoding import pad

SENTENCE_TOKENS = 48
MAX_CHARACTERS = 16_000
"""Of a longer message, the first and the last half of this many are read."""

PLAIN_MARKS = str.maketrans("‘’‚‛′´“”„‟″–—。", "''''''\"\"\"\"\"--.")
LINK = re.compile(r"(?<=\])\(https?://[^\s)]*\)|https?://\S+")
LINE_START = re.compile(r"(?m)^[ \t]*(?:(?:[-*+•>]|#{1,6}|\d{1,2}[.)])[ \t]+)+")
DECORATION = re.compile(r"```\w*|[*`|~]+|__+|[-=:]{3,}")
REPEATED_MARK = re.compile(r"([^\w\s])(?: ?\1)+")
TITLE = r"(?<!\b[a-z]\.)(?<!\b(?:mr|ms|dr|st|vs)\.)(?<!\bmrs\.)"
BREAK = re.compile(rf"(?i)(?<=[.?!]){TITLE} (?=[^\W_]|[\"(])|\n")
NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|\$\$.*?\$\$|^[ \t]*\|[^\n]*|^(?: {4}|\t)[^\n]*|`[^`\n]+`", re.S | re.M)


def clipped(text: str) -> str:
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def prose(text: str) -> str:
    """The text without its code, tables and formulas, which follow other rules than speech."""
    return NOT_PROSE.sub(" ", clipped(text).strip())


@lru_cache(maxsize=4096)
def _sentences(text: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", text.translate(PLAIN_MARKS))
    text = DECORATION.sub(" ", LINE_START.sub("", LINK.sub(" link ", text)))
    lines = (REPEATED_MARK.sub(r"\1", " ".join(line.split())) for line in text.splitlines())
    parts = [part for part in BREAK.split("\n".join(lines)) if part]
    return tuple(part for part in parts if any(map(str.isalnum, part))) or (" ".join(parts),)


def sentences(text: str) -> tuple[str, ...]:
    """At least one. Markdown's marks, the kind of quotes and the spacing make no difference."""
    return _sentences(clipped(text))


def encode_texts(tokenizer: PreTrainedTokenizerBase, texts: Iterable[str]) -> tuple[dict[str, Tensor], dict[str, int]]:
    """The inputs of `DiagnosingSSN.read`, and each text's row in what that returns."""
    parts = {text: sentences(text) for text in texts}
    distinct = list(dict.fromkeys(chain.from_iterable(parts.values())))
    options = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
    rows: dict[tuple[int, ...], int] = {}
    pieces = {}
    for sentence, ids in zip(distinct, tokenizer(distinct, verbose=False, **options)["input_ids"], strict=True):
        count = max(1, -(-len(ids) // SENTENCE_TOKENS))
        cuts = (ids[len(ids) * piece // count : len(ids) * (piece + 1) // count] for piece in range(count))
        framed = ((tokenizer.cls_token_id, *cut, tokenizer.sep_token_id) for cut in cuts)
        pieces[sentence] = [rows.setdefault(piece, len(rows)) for piece in framed]
    members = [[row for sentence in own for row in pieces[sentence]] for own in parts.values()]
    input_ids, attention_mask = pad(list(rows), tokenizer.pad_token_id)
    inputs = {
        "input_ids": input_ids,
        "attention_mask": attention_mask,
        "members": torch.tensor(list(chain.from_iterable(members))),
        "offsets": torch.tensor([0, *accumulate(map(len, members))]),
    }
    return inputs, {text: row for row, text in enumerate(parts)}
