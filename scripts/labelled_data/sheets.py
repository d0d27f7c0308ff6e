"""Sheets of chats for a large model to read, and its answers.

Beside NAME.txt, NAME.json has the sheet's chats. The answers go in NAME.labels and NAME.rewrites, and new chats in any
NAME.chats. This lists what is wrong with their form:

python -m scripts.labelled_data.sheets ANSWERS...
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.notation import as_text, parse_labels, parse_rewrite, parse_written

SHEET_BYTES = 80_000


def write_sheets(chats: Iterable[Chat], prefix: Path, size: int = SHEET_BYTES) -> int:
    """Write PREFIX-01.txt and so on, which show no label and no source. Returns how many there are."""
    sheets: list[list[Chat]] = []
    filled = size
    for chat in chats:
        if (filled := filled + (length := len(as_text(0, chat).encode()))) > size:
            sheets.append([])
            filled = length
        sheets[-1].append(chat)
    for number, sheet in enumerate(sheets, 1):
        path = prefix.with_name(f"{prefix.name}-{number:02}.txt")
        path.write_text("".join(as_text(*numbered) for numbered in enumerate(sheet, 1)), encoding="utf-8")
        path.with_suffix(".json").write_text(json.dumps(sheet), encoding="utf-8")
    return len(sheets)


def read_answers(path: Path) -> tuple[list[Chat], list[str]]:
    """The answers that are well formed, each with its chat's `corpus` and `id`, and what is wrong with the others."""
    text, answers, errors = path.read_text(encoding="utf-8"), [], []
    if path.suffix == ".chats":
        for number, block in enumerate(re.split(r"^=== (?=\w)", text, flags=re.MULTILINE)[1:], 1):
            try:
                answers.append({"id": f"{path.stem}-{number}", **parse_written(block)})
            except ValueError as error:
                errors.append(f"chat {number}, which opens {block[:70]!r}: {error}")
        return answers, errors
    chats = dict(enumerate(json.loads(path.with_suffix(".json").read_text(encoding="utf-8")), 1))
    unanswered = set(chats) if path.suffix == ".labels" else set()
    for line in filter(str.strip, text.split("\n")):
        try:
            if not (opening := re.match(r"\d+", line)) or (number := int(opening[0])) not in chats:
                raise ValueError("the sheet has no such chat")
            unanswered.discard(number)
            chat = chats[number]
            found = {"labels": parse_labels(line, chat)} if path.suffix == ".labels" else parse_rewrite(line, chat)
            answers.append({key: chat[key] for key in chat if key != "messages"} | found)
        except ValueError as error:
            errors.append(f"{line[:40]}: {error}")
    return answers, errors + [f"chat {number} has no line" for number in sorted(unanswered)]


def _tally(answers: list[Chat]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for answer in answers:
        for message in answer.get("messages") or answer.get("labels") or [answer]:
            counts["other replies"] += len(message.get("others", ())) * ("grade" in message)
            for label in (message, *message.get("others", ())):
                counts.update(key for key in ("twin", "pushback", "lookalike") if label.get(key))
                counts.update([label.get("fault", "sound")] if "grade" in label else [])
    return +counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path, nargs="+")
    for path in parser.parse_args().answers:
        answers, errors = read_answers(path)
        print(f"{path}: {len(answers)} well formed, with {dict(_tally(answers))}", *errors, sep="\n  ")


if __name__ == "__main__":
    main()
