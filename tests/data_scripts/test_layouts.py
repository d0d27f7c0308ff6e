"""Training sets, corpora and logs, whose turns may be anywhere and in any shape."""

import csv
import io
import json

import pytest
from datasets import Dataset

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import act_names

TEXTS = A, B, C, D = "Any bikes left?", "Two.", "With lights?", "Both have them."
USER, BOT = ({"role": role, "content": text} for role, text in (("user", C), ("assistant", D)))
MESSAGES = [{"role": "user", "content": A}, {"role": "assistant", "content": B}, USER, BOT]
WRONG = {"role": "assistant", "content": "Soup."}
HH = f"\n\nHuman: {A}\n\nAssistant: {B}\n\nHuman: {C}\n\nAssistant:"
ROWS = [{"conversation_id": chat, **message} for message in MESSAGES for chat in "ab"]


def each(shape, first="user", second="assistant"):
    return [shape((first, second)[turn % 2], text) for turn, text in enumerate(TEXTS)]


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def texts(loaded):
    """Of dialogues in which two speakers must alternate."""
    turns = [[turn.split(": ", 1) for turn in dialogue] for dialogue in loaded[1]]
    assert all(
        len({*names[::2]}) == len({*names[1::2]}) == 1 < len({*names})
        for names in ([who for who, _ in d] for d in turns)
    )
    return loaded[0], [tuple(text for _, text in dialogue) for dialogue in turns]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": MESSAGES[:3], "completion": [BOT]},
        {"prompt": MESSAGES[:3], "completion": [BOT], "label": True},
        {"prompt": MESSAGES[:3], "chosen": [BOT], "rejected": [WRONG]},
        {"prompt": A, "chosen": MESSAGES, "rejected": [*MESSAGES[:3], WRONG]},
        {"chosen": MESSAGES, "rejected": [*MESSAGES[:3], WRONG]},
        {"prompt": MESSAGES},
        {"input": {"messages": MESSAGES[:3]}, "preferred_output": [BOT], "non_preferred_output": [WRONG]},
        {"chosen": f"{HH} {D}", "rejected": f"{HH} Soup."},
        {"prompt": HH, "chosen": f" {D}", "rejected": " Soup."},
        {"prompt": HH, "completions": [D], "labels": [True]},
        {"conversations": each(lambda who, text: {"from": who, "value": text}, "human", "gpt")[:3], "chosen": D},
        {"instruction": C, "input": "", "output": D, "history": [[A, B]], "system": "Be brief."},
        {"query": C, "response": D, "history": [[A, B]]},
    ],
)
def test_a_training_record_ends_with_its_reply(load, record):
    assert texts(load("a.jsonl", [record, record])) == ("training-set", [TEXTS] * 2)


def test_a_history_s_pairs_are_exchanges_whatever_the_user_says(load):
    record = {"instruction": C, "output": D, "history": [["agent", A], ["agent", B]]}
    assert texts(load("a.json", [record]))[1] == [("agent", A, "agent", B, C, D)]


def test_a_record_of_one_exchange_is_a_dialogue_of_two_turns(load):
    assert load("a.json", [{"instruction": "Count.", "input": A, "output": B}])[1] == [
        [f"user: Count.\n{A}", f"assistant: {B}"]
    ]
    for keys in (("prompt", "completion"), ("Question", "Answer"), ("user", "bot"), ("input", "output")):
        assert texts(load("a.csv", table(keys, [A, B], [C, D])))[1] == [(A, B), (C, D)]


LISTS = {
    "with a prompt too": {"prompt": A, "messages": MESSAGES, "chosen": MESSAGES, "rejected": []},
    "unnamed": {"id": 1, "result": {"items": MESSAGES}},
    "as a string": {"text": f"{HH} {D}"},
    "hashes": {"id": 1, "text": f"### Human: {A}### Assistant: {B}### Human: {C}### Assistant: {D}"},
    "chatml": {
        "text": "".join(
            f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n"
            for m in [{"role": "system", "content": "Hm"}, *MESSAGES]
        )
    },
    "llama": {"text": f"<s>[INST] <<SYS>>Hm<</SYS>> {A} [/INST] {B} </s><s>[INST] {C} [/INST] {D} </s>"},
    "with a verdict": {"messages": [*MESSAGES, {"role": "user", "content": ""}], "result": "solved"},
    "samsum": {"id": 1, "dialogue": "\r\n".join(each("{}: {}".format, "Ann", "Ben")), "summary": "Bikes."},
    "exchanges": {"conversation": [{"human": A, "assistant": B}, {"human": C, "assistant": D}]},
    "pairs": {"history": [[A, B], [C, D]]},
    "abcd": {"convo_id": 1, "original": [*each(lambda *pair: pair, "customer", "agent"), ["action", "Stock checked."]]},
    "langchain": {
        "messages": [
            {"type": "system", "content": "Hm"},
            *each(lambda who, text: {"type": who, "content": text}, "human", "ai"),
        ]
    },
    "langchain dict": {
        "messages": each(lambda who, text: {"type": who, "data": {"content": text, "name": None}}, "human", "ai")
    },
    "gemini": {"contents": each(lambda who, text: {"role": who, "parts": [{"text": text}]}, second="model")},
    "vercel": {
        "messages": each(
            lambda who, text: {
                "role": who,
                "parts": [{"type": "reasoning", "text": "Hm"}, {"type": "text", "text": text}],
            }
        )
    },
    "tool tags": {
        "messages": [
            *MESSAGES[:3],
            BOT | {"content": "<tool_call>{}</tool_call>"},
            USER | {"content": "<tool_response>2</tool_response>"},
            BOT,
        ]
    },
    "no content": {"messages": [*MESSAGES[:3], {"role": "user"}, {"role": "assistant", "tool_calls": [1]}, BOT]},
    "multiwoz": {
        "goal": {"message": ["Rent a bike."]},
        "log": each(lambda _, text: {"text": text, "dialog_act": {"a": []}}),
    },
    "sgd": {
        "dialogue_id": 1,
        "turns": each(lambda who, text: {"speaker": who, "utterance": text, "frames": []}, "USER", "SYSTEM"),
    },
    "in-car": {"dialogue": each(lambda who, text: {"turn": who, "data": {"utterance": text}}, "driver")},
    "woz": {"dialogue": [{"system_transcript": s, "transcript": u} for s, u in (("", A), (B, C), (D, ""))]},
    "rasa": {
        "sender_id": 1,
        "events": [
            {"event": "action", "name": "listen"},
            *each(lambda who, text: {"event": who, "text": text}, second="bot"),
        ],
    },
    "ticket": {
        "id": 1,
        "author": "Ann",
        "body": A,
        "comments": each(lambda who, text: {"author": {"name": who}, "body": text}, "Ann", "Ben")[1:],
    },
    "connect": {
        "Transcript": [
            {"Type": "EVENT", "ParticipantRole": "AGENT"},
            *each(lambda who, text: {"Type": "MESSAGE", "ParticipantRole": who, "Content": text}),
        ]
    },
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_of_turns_is_found_anywhere(load, name):
    assert texts(load("a.jsonl", [LISTS[name]] * 2)) == ("messages", [TEXTS] * 2)


@pytest.mark.parametrize("dump", [json.dumps, repr])
def test_a_cell_may_hold_the_messages(load, dump):
    assert texts(load("a.csv", table(["id", "conversation"], [1, dump(MESSAGES)]))) == ("messages", [TEXTS])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda records: {"data": records, "total": 2},
        lambda records: {"messages": records, "users": [{"id": 1}]},
        lambda records: {"ok": True, "result": {"page": 1, "conversations": records}},
        lambda records: {"hits": {"hits": [{"_id": n, "_source": record} for n, record in enumerate(records)]}},
        lambda records: {f"key{n}": record for n, record in enumerate(records)},
    ],
    ids=["data", "messages", "deep", "envelopes", "by id"],
)
@pytest.mark.parametrize(
    "records",
    [
        [{"messages": MESSAGES}] * 2,
        ROWS,
        [{"prompt": MESSAGES[:3], "completion": [BOT]}] * 2,
        [{"session": chat, "question": q, "answer": a} for q, a in ((A, B), (C, D)) for chat in "ab"],
    ],
    ids=["lists", "rows", "training", "exchanges"],
)
def test_any_records_may_be_under_a_wrapper_which_a_filter_keeps(load, save, keep, wrap, records):
    source = save("a.json", wrap(records))
    assert texts(load(source))[1] == [TEXTS] * 2
    assert texts(load(kept := keep(source, [False, True], "kept.json")))[1] == [TEXTS]
    assert not {"total", "users", "ok"} & json.loads(kept.read_text()).keys()


def test_a_wrapper_may_be_larger_than_a_record_and_may_name_splits(save, read, monkeypatch):
    monkeypatch.setattr("hf_ssn.data_scripts.io.json_window.CHUNK", 500)
    monkeypatch.setattr("hf_ssn.data_scripts.io.limits.MAX_RECORD_CHARACTERS", 500)
    rows = read(save("a.json", {"train": [{"messages": MESSAGES}] * 150, "test": [{"messages": MESSAGES}]}))
    assert [row["split"] for row in rows] == ["train"] * 150 + ["test"]
    assert len({row["id"] for row in rows}) == 151


def test_an_object_s_keys_may_be_the_ids(save, read):
    for value in (MESSAGES, LISTS["multiwoz"]):
        assert [row["id"] for row in read(save("a.json", {"x1": value, "x2": value}))] == ["x1", "x2"]


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("rows", MESSAGES),
        ("rows", [{"id": n, **message} for n, message in enumerate(MESSAGES)]),
        ("rows", [{"sessionId": 1, "type": m["role"], "message": m} for m in MESSAGES]),
        (
            "rows",
            [{"chat": 1, "role": role, "text": "Hm"} for role in ("system", "tool")]
            + [{"chat": 1, "role": m["role"], "text": m["content"]} for m in MESSAGES],
        ),
        ("rows", each(lambda who, text: {"chat": 1, "speaker": who, "text": text}, "USER", "SYSTEM")),
        (
            "rows",
            [
                {"chat": 1, "speaker": who, "text": text}
                for who, text in [
                    ("agent", "Sam has joined the chat"),
                    *each(lambda *t: t),
                    ("user", "[image]"),
                    ("system", "Closed"),
                ]
            ],
        ),
        (
            "bot-events",
            [
                {"sender_id": 1, "event": "slot", "value": "x"},
                *each(lambda who, text: {"sender_id": 1, "event": who, "text": text}, second="bot"),
            ],
        ),
        (
            "bot-events",
            [
                {
                    "type": kind,
                    "id": n,
                    "from": {"role": m["role"]},
                    "conversation": {"id": 1},
                    "text": m["content"],
                    "replyToId": 0,
                }
                for n, m in enumerate(MESSAGES)
                for kind in ("trace", "message")
            ],
        ),
    ],
    ids=["one chat", "numbered", "nested", "system and tool", "system as agent", "notices", "rasa", "activities"],
)
def test_only_speech_in_rows_is_a_turn(load, name, records):
    assert texts(load("a.jsonl", records)) == (name, [TEXTS])


@pytest.mark.parametrize(
    "content",
    [
        "chat,speaker,text,type\n1,Ann,Hi,service\n1,Developer,Yes,billing",
        "chat,speaker,text,answer\n1,Ann,Hi,right\n1,Developer,Yes,wrong",
        "chat,actor,event,text\n1,Ann,message,Hi\n1,Ann,intent_found,greet\n1,Developer,message,Yes",
        "id,parent_id,speaker,text\n1,,Ann,Hi\n2,1.0,Developer,Yes",
    ],
)
def test_other_columns_take_no_turn_away_and_add_none(load, content):
    assert load("a.csv", content) == ("rows", [["Ann: Hi", "Developer: Yes"]])


def test_a_record_s_two_lists_are_not_merged_with_other_records(load):
    records = [{"left": MESSAGES, "right": MESSAGES[:2]}] * 2
    with pytest.raises(ValueError, match="--columns text=NAME"):
        load("a.jsonl", records)
    assert texts(load("a.jsonl", records, "text=left"))[1] == [TEXTS] * 2


TREE = [("p", "", "ann", "Bikes?"), ("a", "p", "ben", "Two."), ("b", "p", "cy", "None."), ("c", "a", "ann", "Good.")]
PATHS = [["ann: Bikes?", "ben: Two.", "ann: Good."], ["ann: Bikes?", "cy: None."]]


def nested(name):
    [(_, _, who, text)] = [row for row in TREE if row[0] == name]
    return {"role": who, "text": text, "replies": [nested(row[0]) for row in TREE if row[1] == name]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", table(["tweet_id", "in_response_to_tweet_id", "author_id", "text"], *TREE)),
        ("a.csv", table(["id", "parent_id", "author", "body"], TREE[3], *TREE[:3])),
        ("a.csv", table(["conversation_id", "id", "reply_to", "speaker", "text"], *([1, *row] for row in TREE))),
        ("a.jsonl", [{"message_tree_id": "p", "prompt": nested("p")}]),
        ("a.jsonl", [{"messages": [dict(zip(("id", "parent", "speaker", "text"), row, strict=True)) for row in TREE]}]),
    ],
    ids=["links alone", "reply first", "in a thread", "nested", "in a list"],
)
def test_each_path_of_a_tree_is_a_dialogue_of_one_group_and_a_filter_drops_the_others(load, save, keep, name, content):
    source = save(name, content)
    assert load(source)[1] == PATHS
    assert len({dialogue["group"] for dialogue in find_builder(source).stream()}) == 1
    assert load(keep(source, [False, True], f"kept{source.suffix}"))[1] == PATHS[1:]


def test_a_chat_in_which_only_some_messages_quote_another_is_one_line(load):
    rows = [[1, n, 0 if n == 3 else "", who, text] for n, (who, text) in enumerate(each(lambda *turn: turn))]
    assert texts(load("a.csv", table(["chat", "id", "reply_to", "speaker", "text"], *rows)))[1] == [TEXTS]


def test_links_in_a_circle_are_refused(load):
    with pytest.raises(ValueError, match="line 2: the reply links run in a circle"):
        load("a.csv", "id,parent,text\n1,2,Hi\n2,1,Ho")


def test_two_formats_that_match_are_both_named_and_format_chooses(load):
    content = table(["chat", "sender", "message", "response"], [1, "Ann", A, B], [1, "Ann", C, D])
    with pytest.raises(ValueError, match=r"could be rows or exchanges.*--format rows"):
        load("a.csv", content)
    assert load("a.csv", content, format="rows")[1] == [[f"Ann: {A}", f"Ann: {C}"]]
    assert texts(load("a.csv", content, format="exchanges"))[1] == [TEXTS]
    with pytest.raises(ValueError, match=r"no format 'sms'.*whatsapp"):
        load("a.csv", content, format="sms")


@pytest.mark.parametrize(
    ("records", "advice", "columns"),
    [
        (
            each(lambda who, text: {"k": 1, "w": who, "t": text}),
            "dialogue=NAME,speaker=NAME,text=NAME",
            "dialogue=k,speaker=w,text=t",
        ),
        (each(lambda who, text: {"k": 1, "speaker": who, "text": text}), "empty dialogue=", "dialogue="),
        (
            [{"k": 1, "q": A, "a": B}, {"k": 1, "q": C, "a": D}],
            "text=NAME,response=NAME",
            "dialogue=k,text=q,response=a",
        ),
        ([{"said": list(TEXTS)}], "text=NAME", "text=said"),
        ([{"messages": each(lambda who, text: {"w": who, "t": text})}], "text=KEY,speaker=KEY", "text=t,speaker=w"),
    ],
)
def test_a_refusal_s_advice_works_when_followed(load, records, advice, columns):
    with pytest.raises(ValueError, match=advice):
        load("a.jsonl", records)
    assert texts(load("a.jsonl", records, columns))[1] == [TEXTS]


def test_naming_the_prompt_does_not_lose_the_reply(load):
    assert texts(load("a.jsonl", [{"prompt": MESSAGES[:3], "completion": [BOT]}], "text=prompt"))[1] == [TEXTS]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", json.dumps({"messages": MESSAGES})),
        ("export", json.dumps([MESSAGES])),
        ("a.txt", table(ROWS[0], *(row.values() for row in ROWS[::2]))),
    ],
)
def test_the_content_counts_before_the_ending(load, name, content):
    assert texts(load(name, content))[1] == [TEXTS]


def test_a_corpus_s_side_files_are_skipped_but_a_table_that_cannot_be_read_is_not(load, save, skipped):
    save("corpus/speakers.json", {"ann": {"meta": {}}})
    save("corpus/README.md", "Author: Ann\nMaintainer: Ben\n")
    folder = save("corpus/utterances.jsonl", ROWS).parent
    assert texts(load(folder))[1] == [TEXTS] * 2
    assert set(skipped(folder)) == {"speakers.json", "README.md"}
    save("corpus/more.jsonl", [{"k": 1, "t": A}])
    with pytest.raises(ValueError, match=r"more\.jsonl, line 1: No column"):
        load(folder)


def test_files_are_not_splits_for_a_word_in_their_names(save, read, tmp_path):
    for name in ("sales", "support", "billing", "staff_training", "beta_test"):
        save(f"{name}.jsonl", [{"messages": MESSAGES}])
    assert [row["split"] for row in read(tmp_path)] == ["train"] * 5


def test_a_user_s_own_integer_acts_keep_their_numbers():
    assert act_names(load_dialogues([{"dialog": [A, B], "act": [2, 1]}])["train"]) == ["1", "2"]


def test_two_sets_of_training_data_are_not_merged(monkeypatch):
    splits = {name: Dataset.from_list([{"utterances": [name]}]) for name in ("train_sft", "test_sft", "train_gen")}
    monkeypatch.setattr("hf_ssn.data_scripts.corpora.downloads.load_dataset", lambda *_, **__: splits)
    with pytest.raises(ValueError, match=r"train_sft and train_gen .* owner/name#train_sft,test_sft"):
        load_dialogues("owner/name")
    assert load_dialogues("owner/name#train_sft,test_sft").num_rows == {"train": 1, "validation": 0, "test": 1}
