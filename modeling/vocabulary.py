"""Keeping what is private out of a learned vocabulary: numbers, and words that few dialogues have."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, islice, pairwise

from tokenizers import Tokenizer

MIN_DIALOGUES = 5
LONG_NUMBER = re.compile(r"\d{4}")
UTTERANCES_A_DIALOGUE = 20

Dialogue = tuple[str, ...]


def as_dialogues(texts: Iterable[str | Sequence[str]]) -> list[Dialogue]:
    """Bare utterances do not say where a dialogue ends, so a long run of them stands for one."""
    dialogues: list[Dialogue] = []
    for bare, items in groupby(texts, lambda item: isinstance(item, str)):
        if bare:
            while run := tuple(map(str, islice(items, UTTERANCES_A_DIALOGUE))):
                dialogues.append(run)
        else:
            dialogues.extend(map(tuple, items))
    return dialogues


def _distinct(dialogues: Iterable[Dialogue]) -> list[Dialogue]:
    """Without copies, and without those that only begin another, as when a log repeats the history in each record."""
    ordered = [*sorted(dialogues), ()]
    return [dialogue for dialogue, following in pairwise(ordered) if following[: len(dialogue)] != dialogue]


def without_private_tokens(tokenizer: Tokenizer, dialogues: Sequence[Dialogue]) -> Tokenizer:
    """A trained BPE or word-level tokenizer without those tokens. The others keep their order."""
    content = json.loads(tokenizer.to_str())
    model, merges = content["model"], content["model"].get("merges", [])
    pieces: dict[str, set[str]] = {}  # A text that has a token also has all that were merged to make it.
    for left, right in merges:
        pieces.setdefault(left + right, set()).update({left, right}, pieces.get(left, ()), pieces.get(right, ()))

    counts: Counter[str] = Counter()
    for dialogue in _distinct(dialogues):
        tokens = {token for encoded in tokenizer.encode_batch(list(dialogue)) for token in encoded.tokens}
        counts.update(tokens.union(*(pieces.get(token, ()) for token in tokens)))

    def is_private(token: str) -> bool:
        return counts[token] < MIN_DIALOGUES or bool(LONG_NUMBER.search(tokenizer.decoder.decode([token])))

    special = {token["content"] for token in content["added_tokens"]}
    learned = pieces.keys() if model["type"] == "BPE" else model["vocab"].keys() - special  # Single bytes stay.
    private = set(filter(is_private, learned))
    kept = sorted(model["vocab"].keys() - private, key=model["vocab"].get)
    model["vocab"] = {token: number for number, token in enumerate(kept)}
    if merges:
        model["merges"] = [pair for pair in merges if private.isdisjoint([*pair, "".join(pair)])]
    return Tokenizer.from_str(json.dumps(content))
