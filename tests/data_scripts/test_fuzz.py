"""Whatever is damaged is read or refused, with no other error. Whatever is read can be filtered and read again."""

import json
import os
import random
from contextlib import suppress

import pytest

from hf_ssn.data_scripts.formats import FORMATS
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.subset import write_subset
from hf_ssn.modeling.errors import InputError

ROUNDS = int(os.environ.get("HF_SSN_FUZZ_ROUNDS", "25"))
USER, BOT = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": [{"type": "text", "text": "Yes"}]}
NODE = {"parent": "a", "message": {"author": {"role": "user"}, "content": {"content_type": "text", "parts": ["Hi"]}}}
ROW = {"chat": 1, "id": 2, "reply_to": 1, "role": "user", "text": "Hi", "timestamp": "1/2/24 9:30", "act": "a"}
RECORDS = {
    "messages": {"id": 1, "messages": [USER | {"timestamp": 1.7e9}, BOT], "acts": ["a", None], "meta": {"a": 1}},
    "rows": ROW,
    "exchanges": {"session": 1, "turn": "1.10", "question": "Hi", "answer": "Yes", "group": "g"},
    "tree": {"prompt": USER | {"replies": [BOT | {"replies": []}, BOT]}},
    "training-set": {"prompt": [USER], "chosen": [BOT], "rejected": "No", "history": [["a", "b"]]},
    "api-log": {"session_id": 1, "request": {"messages": [USER]}, "response": {"id": 1, "choices": [{"message": BOT}]}},
    "spans": {
        "attributes": {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi", "gen_ai.completion": "Y"}
    },
    "bot-events": {"sender_id": 1, "event": "user", "text": "Hi", "timestamp": 1.7e9},
    "bot-log": {"sessionId": 1, "inputTranscript": "Hi", "messages": [{"content": "Yes"}]},
    "chatgpt": {"current_node": "b", "mapping": {"a": {"parent": None, "message": None}, "b": NODE}},
    "claude": {"uuid": 1, "chat_messages": [{"uuid": 2, "parent_message_uuid": 1, "sender": "human", "text": "Hi"}]},
    "telegram": {"id": 1, "type": "message", "date": "2024-01-02T09:00", "from_id": "u", "text": ["H", {"text": "i"}]},
    "messenger": {"sender_name": "Ann", "timestamp_ms": 1.7e12, "content": "Hi"},
    "slack": {"type": "message", "user": "U", "ts": "1700000000.1", "thread_ts": "1", "text": "<@U> Hi"},
    "discord": {"type": 0, "author": {"name": "Ann", "isBot": False}, "timestamp": "2024-01-02", "content": "Hi"},
    "dailydialog-records": {"dialog": ["Hi .", "Yes ."], "act": [1, 2]},
    "swda-records": {"A": {"age": 1}, "B": {}, "utts": [["A", "Hi", ["greet"]]]},
}
TEXTS = {
    "whatsapp": "[1/2/24, 9:30:01 PM] Ann: Hi\nthere\n[13/2/24, 9:31:00 AM] Ben: \u200eimage omitted\n",
    "transcript": "[00:01] Ann: Hi\n(laughs)\nBen:\nYes\n\n---\nAnn: Well\nBen: No\n",
    "captions": "WEBVTT\n\n1\n00:01.000 --> 00:02.000\n<v Ann>Hi</v>\n\n00:03.000 --> 00:04.000\nBen: Yes\n",
    "subtitles": "1\n00:00:01,000 --> 00:00:02,000\n<i>One two three four five</i>\n- Six\n",
    "rows": 'chat,order,date,time,speaker,text\n1,2,1/2/24,23:58,bot,"Hi,\nyou"\n1,1,2/1/24,00:01,system,Bye\n',
    "messages": 'id,messages\n1,"[{""role"": ""user"", ""content"": ""Hi""}]"\n',
}
ODD = [
    None,
    "",
    " ",
    0,
    -1,
    1e300,
    True,
    "a",
    "9" * 5000,
    "\ud83d",
    "[",
    '["a"]',
    [],
    {},
    [[]],
    [None],
    [1, "a"],
    USER,
    [BOT],
]
NOISE = [*'"\n,;:[]{}<>-0 \\', "\n\n", "99", "-->", "é", "٣", "²"]


def mutated(value, rng):
    """With one value replaced, or one key dropped or added."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.15:
        return rng.choice(ODD)
    copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (draw := rng.random()) < 0.1:
        del copy[key]
    elif draw < 0.3 and isinstance(value, dict):
        copy |= [rng.choice(list(rng.choice(list(RECORDS.values())).items()))]
    else:
        copy[key] = mutated(value[key], rng)
    return copy


def check(path, format):
    with suppress(InputError):
        dialogues = list((builder := find_builder(path, format=format)).stream())
        for dialogue in dialogues:
            texts = [dialogue["id"], *dialogue["utterances"], *dialogue["speakers"]]
            assert all(isinstance(text, str) for text in texts)
            assert len(dialogue["utterances"]) == len(dialogue["speakers"]) == len(dialogue["acts"])
            spread = dialogue["trace"].spread(dialogue["utterances"])
            assert sorted(text for text in spread if text is not None) == sorted(dialogue["utterances"])
            json.dumps(dialogue, ensure_ascii=False).encode()
        ending = path.suffix if builder.format.has_records else ".jsonl"
        write_subset(builder, [True] * len(dialogues), kept := path.with_name(f"kept{ending}"))
        again = find_builder(kept, format=builder.format.name if builder.format.has_records else None).stream()
        assert [dialogue["utterances"] for dialogue in again] == [dialogue["utterances"] for dialogue in dialogues]


def test_every_format_of_records_has_a_sample(load):
    assert RECORDS.keys() == {name for name, entry in FORMATS.items() if entry.holds == "records"}
    assert [load("a.jsonl", [record])[0] for record in RECORDS.values()] == list(RECORDS)


@pytest.mark.parametrize("name", RECORDS)
def test_damaged_records_are_read_or_refused(save, name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        records = rng.sample([RECORDS[name], mutated(RECORDS[name], rng), mutated(mutated(RECORDS[name], rng), rng)], 2)
        path = save("a.jsonl", records) if rng.random() < 0.7 else save("a.json", {"data": records})
        check(path, rng.choice([None, name]))


@pytest.mark.parametrize("name", TEXTS)
def test_damaged_text_is_read_or_refused(save, name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        text = TEXTS[name]
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice(NOISE) + text[start + rng.choice([0, 1, 4]) :]
        check(save("a.txt" if FORMATS[name].holds == "text" else "a.csv", text), rng.choice([None, name]))
