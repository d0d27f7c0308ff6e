"""Add a large model's answers to the stored labels and texts.

python -m scripts.labelled_data.collect NAME ANSWERS... --data CORPORA
"""

import argparse
from pathlib import Path

from scripts.labelled_data.corpora import STORED, Chat, corpus_by_id, read_chats, write_chats
from scripts.labelled_data.quoting import digest, to_pieces
from scripts.labelled_data.sheets import read_answers

NAMES = ("labels", "second_labels", "rewrites", "samples", "planted_labels", "written", "contrasts", "unusual")


def without_outside_text(answer: Chat, folder: Path) -> Chat:
    if "corpus" not in answer:
        return answer
    chat = corpus_by_id(folder, answer["corpus"])[answer["id"]]
    messages = [message["content"] for message in chat["messages"]]
    for change in (answer, answer.get("twin", {})):
        if "edits" in change:
            change["edits"] = [[start, end, to_pieces(new, messages)] for start, end, new in change["edits"]]
    if "kind" in answer:  # A planted reply is the corpus's own text, and only its grade is of use.
        del answer["replies"]
    elif "replies" in answer:
        answer["replies"] = [to_pieces(reply, messages) for reply in answer["replies"]]
    return answer | {"digest": digest(chat)}


def collect(name: str, answers: list[Chat], folder: Path) -> None:
    """An answer that is stored already is not added again."""
    stored = read_chats(path) if (path := STORED / f"{name}.jsonl.gz").exists() else []
    rows = {repr(row): row for row in (*stored, *(without_outside_text(answer, folder) for answer in answers))}
    write_chats(rows.values(), path)
    print(f"{path.name} has {len(rows):,} rows, of which {len(rows) - len(stored):,} are new.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("answers", type=Path, nargs="+")
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    args = parser.parse_args()
    found = {path: read_answers(path) for path in args.answers}
    if errors := [f"{path}: {error}" for path, (_, errors) in found.items() for error in errors]:
        parser.error("\n".join(errors))
    collect(args.name, [answer for answers, _ in found.values() for answer in answers], args.data)


if __name__ == "__main__":
    main()
