"""Join the stored labels and texts to the public corpora, and write the lessons as JSON Lines.

python -m scripts.labelled_data.lessons --data CORPORA --output lessons.jsonl.gz

A lesson is `{"kind", "corpus", "id", "messages"}`. A message may have a `grade`, a `fault`, `because` and `pushback`,
and `others` that could stand in its place. Lessons with one `corpus` and `id` share most of their text.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from hf_ssn.data_scripts.io.writing import check_output
from scripts.labelled_data.corpora import STORED, Chat, corpus_by_id, read_chats, write_chats
from scripts.labelled_data.notation import ABOUT_A_MESSAGE, ARGUABLE, BROKEN, SOUND, Label
from scripts.labelled_data.planting import planted
from scripts.labelled_data.quoting import digest, to_text

KINDS = ("real", "rewritten", "written", "sampled", "planted")


def stored(name: str) -> list[Chat]:
    return read_chats(STORED / f"{name}.jsonl.gz")


def unlabelled(messages: list[Label]) -> list[Label]:
    return [{key: own[key] for key in ("role", "content", "tool_calls") if key in own} for own in messages]


def joined(folder: Path, name: str, split: str | None = "train") -> Iterator[tuple[Chat, Chat]]:
    """Each row of a stored file whose chat is in this split, or in any, with that chat."""
    for row in stored(name):
        chat = corpus_by_id(folder, row["corpus"]).get(row["id"])
        if chat is None or digest(chat) != row["digest"]:
            raise ValueError(f"{row['corpus']} in {folder} lacks the chat {row['id']!r} as it was labelled.")
        if split in (None, chat["split"]):
            yield row, chat


def _lesson(kind: str, chat: Chat, messages: list[Label]) -> Chat:
    return {"kind": kind, "corpus": chat.get("corpus", "written"), "id": chat["id"], "messages": messages}


def real(folder: Path, split: str = "train") -> Iterator[Chat]:
    for row, chat in joined(folder, "labels", split):
        labelled = zip(unlabelled(chat["messages"]), row["labels"], strict=False)  # Some are labelled only in part.
        yield _lesson("real", chat, [message | label for message, label in labelled])


def _edited(texts: list[str], change: Label) -> str:
    text = texts[change["turn"]]
    for start, end, pieces in reversed(change["edits"]):
        text = text[:start] + to_text(pieces, texts) + text[end:]
    return text


def _twin(context: list[Label], turn: int, content: str, sound: str, broken: str, fault: str | None) -> list[Label]:
    """The chat with one earlier message changed, in which the reply that was broken is sound.

    The reply that was sound now has the `fault`. Without one, it is left out.
    """
    changed = unlabelled(context)
    changed[turn]["content"] = content
    other: Label = {"content": broken, "grade": BROKEN, "fault": fault}
    other |= {"because": turn} if fault in ABOUT_A_MESSAGE and fault != "repetition" else {}
    return [*changed, {"role": "assistant", "content": sound, "grade": SOUND, "others": [other] if fault else []}]


def _real_grades(folder: Path) -> dict[tuple[str, str, int], float]:
    chats = ((chat, enumerate(chat["messages"])) for chat in real(folder))
    return {
        (chat["corpus"], chat["id"], n): own["grade"] for chat, turns in chats for n, own in turns if "grade" in own
    }


def rewritten(folder: Path) -> Iterator[Chat]:
    """A rewrite of a reply that was itself labelled arguable or broken is left out."""
    grades = _real_grades(folder)
    for row, chat in joined(folder, "rewrites"):
        if (grade := grades[chat["corpus"], chat["id"], row["turn"]]) <= ARGUABLE:
            continue
        *context, reply = unlabelled(chat["messages"][: row["turn"] + 1])
        texts = [message["content"] for message in chat["messages"]]
        other: Label = {key: row[key] for key in ("grade", "fault", "because") if key in row}
        other["content"] = _edited(texts, row)
        yield _lesson("rewritten", chat, [*context, reply | {"grade": grade, "others": [other]}])
        if twin := row.get("twin"):
            swapped = _twin(
                context, twin["turn"], _edited(texts, twin), other["content"], reply["content"], twin["fault"]
            )
            yield _lesson("rewritten", chat, swapped)


def twins_of(chat: Chat) -> list[list[Label]]:
    """Take the twins out of a written chat's other replies, as chats of their own."""
    twins = []
    for turn, message in enumerate(chat["messages"]):
        for other in message.get("others", ()):
            if twin := other.pop("twin", None):
                was_broken, was_sound = sorted((message, other), key=lambda reply: reply["grade"])
                replies = was_broken["content"], was_sound["content"]
                twins.append(_twin(chat["messages"][:turn], twin["turn"], twin["content"], *replies, twin["fault"]))
    return twins


def written() -> Iterator[Chat]:
    for chat in stored("written"):
        yield from (_lesson("written", chat, messages) for messages in (chat["messages"], *twins_of(chat)))


def sampled(folder: Path) -> Iterator[Chat]:
    for row, chat in joined(folder, "samples"):
        texts = [message["content"] for message in chat["messages"]]
        replies = zip(row["replies"], row["labels"], strict=True)
        first, *others = ({"content": to_text(pieces, texts), **label} for pieces, label in replies)
        context = unlabelled(chat["messages"][: row["turn"]])
        yield _lesson("sampled", chat, [*context, {"role": "assistant", **first, "others": others}])


def with_planted_faults(folder: Path) -> Iterator[Chat]:
    """The real reply counts as sound, unless its label says otherwise. So does its context where that has changed."""
    grades = _real_grades(folder)
    for kind, chat, changed in planted(folder):
        *context, broken = changed
        if (grade := grades.get((chat["corpus"], chat["id"], len(context)), SOUND)) > ARGUABLE:
            other = {"content": broken.text, "grade": BROKEN, "fault": broken.fault}
            reply = unlabelled(chat["messages"])[len(context)] | {"grade": grade, "others": [other]}
            messages = [{"role": said.speaker, "content": said.text} for said in context]
            yield _lesson("planted", chat, [*messages, reply]) | {"corruption": kind}


def lessons(folder: Path) -> dict[str, list[Chat]]:
    """All that may be trained on, by kind."""
    found = real(folder), rewritten(folder), written(), sampled(folder), with_planted_faults(folder)
    return dict(zip(KINDS, map(list, found), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.jsonl.gz")
    args = parser.parse_args()
    try:
        check_output(str(args.data), args.output, overwrite=False)
        by_kind = lessons(args.data)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    write_chats((lesson for own in by_kind.values() for lesson in own), args.output)
    print({kind: len(own) for kind, own in by_kind.items()})


if __name__ == "__main__":
    main()
