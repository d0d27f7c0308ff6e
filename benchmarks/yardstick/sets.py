"""The chats that a scorer is measured on, in the lessons' form. None is among the lessons."""

from collections.abc import Iterator
from pathlib import Path

from hf_ssn.data_scripts.corpora.ratings import read_ratings
from hf_ssn.modeling.speakers import by_user, speakers_of
from scripts.labelled_data.corpora import TEST_BOT, Chat, load_corpus
from scripts.labelled_data.lessons import real, stored, twins_of, unlabelled

Sets = dict[str, list[Chat]]

AGENTS = ("shop", "booking", "coach")
"""Real agents' logs: tau_retail, and chatchecker's two bots."""
CONSISTENCY = ("ci_tod", "rgm_contradiction")
VALIDATION_CASES = ("contrasts-1-", "contrasts-2-", "unusual-1-")
"""The written cases whose ids start so are for validation, and the others for the test."""


def _written(name: str, split: str) -> list[Chat]:
    return [chat for chat in stored(name) if chat["id"].startswith(VALIDATION_CASES) == (split == "validation")]


def _with_people_s_labels(folder: Path, name: str, split: str) -> Iterator[Chat]:
    for chat in load_corpus(folder, name):
        if chat["split"] == split:
            pairs = zip(unlabelled(chat["messages"]), chat["messages"], strict=True)
            yield {"messages": [plain | ({"rating": own["label"]} if "label" in own else {}) for plain, own in pairs]}


def _rated_replies(path: Path) -> Sets:
    sets: Sets = {}
    for item in read_ratings(path):
        if not item.whole:
            speakers = speakers_of(item.utterances)
            turns = zip(item.utterances, by_user(speakers, replier=speakers[-1]), strict=True)
            messages: list[Chat] = [
                {"role": "user" if own else "assistant", "content": str(text)} for text, own in turns
            ]
            messages[-1]["rating"] = item.rating
            sets.setdefault(item.group, []).append({"messages": messages})
    return sets


def load_sets(folder: Path, split: str) -> Sets:
    """Validation lacks the coach, structflow, and all that people have rated but DBDC3."""
    sets: Sets = {}
    for chat in real(folder, split):
        name: str = {"tau_retail": "shop", "chatchecker": "booking"}.get(chat["corpus"]) or chat["corpus"]
        sets.setdefault("coach" if chat["id"].startswith(TEST_BOT) else name, []).append(chat)
    contrasts = _written("contrasts", split)
    twins = [messages for chat in contrasts for messages in twins_of(chat)]
    for name, chats in (("contrasts", [chat["messages"] for chat in contrasts]), ("twins", twins)):
        pairs = [(unlabelled(messages[:-1]), messages[-1]) for messages in chats]
        sets[f"{name}_sound"] = [{"messages": [*context, reply]} for context, reply in pairs]
        sets[f"{name}_broken"] = [{"messages": [*context, reply | reply["others"][0]]} for context, reply in pairs]
    sets["unusual"] = _written("unusual", split)
    for name in ("dbdc3_dev", *CONSISTENCY):
        if rated := list(_with_people_s_labels(folder, name, split)):
            sets[name] = rated
    for name in ("grade.json", "fed_data.json") if split == "test" else ():
        sets |= _rated_replies(folder / "ratings" / name)
    return sets
