import json

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.schema import act_names

CHAT = {
    "id": 7,
    "meta": {"room": "007", "seats": 2, "note": None},
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Is the café open?", "act": " Question"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": [{"type": "text", "text": "Yes."}, {"type": "image_url"}], "act": "inform"},
        {"role": "user", "name": "guest", "content": "null"},
    ],
}


def test_messages_load_into_the_schema_and_what_is_left_out_is_reported(write_jsonl, caplog):
    path = write_jsonl([CHAT | {"split": "test"}])
    for _ in ("built", "cached"):
        caplog.clear()
        dialogues = load_dialogues(path)["test"]
        assert "contentless message (2); an opening system message" in caplog.text
        assert act_names(dialogues) == ["inform", "question"]
        assert dialogues[0] == {
            "id": "7",
            "utterances": ["Is the café open?", "Yes.", "null"],
            "speakers": ["user", "assistant", "guest"],
            "acts": [1, 0, -1],
            "meta": {"room": "007", "seats": "2"},
            "system": "Be brief.",
        }


@pytest.mark.parametrize("name", ["CHATS.JSONL", "chats.json"])
@pytest.mark.parametrize("form", ["lines", "indented", "array", "indented array"])
def test_every_layout_as_windows_saves_it_gives_the_same_dialogues(write_jsonl, write, read, name, form):
    values = [[CHAT, CHAT]] if "array" in form else [CHAT, CHAT]
    text = "\n\n".join(
        json.dumps(value, ensure_ascii=False, indent=2 if "indented" in form else None) for value in values
    )
    assert read(write(name, f"\ufeff {text} \n\n".replace("\n", "\r\n"))) == read(write_jsonl([CHAT, CHAT]))


def test_sharegpt_keeps_every_speaker_and_turn(write, read, skipped):
    turns = [
        ("system", "Be kind."),
        ("human", "Hello?"),
        ("human", "Anyone?"),
        ("function_call", "{}"),
        ("gpt", "Yes."),
        ("guest", "Hi."),
    ]
    chats = [
        {"id": "x", "conversations": [{"from": who, "value": text} for who, text in part]}
        for part in (turns, turns[1:2])
    ]
    path = write("share.json", json.dumps(chats))
    assert [(row["speakers"], row["utterances"]) for row in read(path)] == [
        (["human", "human", "gpt", "guest"], ["Hello?", "Anyone?", "Yes.", "Hi."]),
        (["human"], ["Hello?"]),
    ]
    assert list(skipped(path)) == ["share.json, line 1, message 1", "share.json, line 1, message 4"]


def test_a_speaker_named_system_speaks(read):
    turns = {"speaker": ["USER", "SYSTEM"], "utterance": ["A taxi, please.", "Where to?"]}
    assert read([{"turns": turns}])[0]["speakers"] == ["USER", "SYSTEM"]


def test_acts_beside_messages_stay_with_their_messages(read):
    assert read([CHAT | {"acts": [None, "a", None, None, "b", "c"]}])[0]["acts"] == ["a", "b", "c"]


def test_a_line_may_be_one_utterance(write_jsonl, read):
    rows = [{"chat_id": 1, "turn": 2, "text": "Fine."}, {"chat_id": 1, "turn": 1, "text": "Well?", "act": "ask"}]
    assert [(row["utterances"], row["acts"]) for row in read(write_jsonl(rows))] == [
        (["Well?", "Fine."], ["ask", None])
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"utterances": ["a"]},\n{"utterances": ["b"]}', "line 3: .*cut short"),
        ('[\n{"utterances": ["a"]},\n{"utterances": [\n"b" "c"]}]', "line 4: this is not valid JSON"),
        ('[\n{"utterances": ["a"]},\n{"utterances": [7]}]', "line 3: An utterance must be a string"),
        ('[{"utterances": ["a"]}]\n{}', "line 2: .*more follows"),
        ('[{"asked": "a", "told": "b"}]', "line 1: .*'asked', 'told'.*--columns"),
    ],
)
def test_a_bad_array_is_refused_with_the_line(write, text, message):
    with pytest.raises(ValueError, match=rf"bad\.json, {message}"):
        load_dialogues(write("bad.json", text))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"messages": [', "column 15: expected one whole JSON object"),
        (b'"Hello."', "Expected an object"),
        (b'{"messages": "Hello."}', '"messages" must be a list'),
        (b'{"messages": [{"role": "user", "says": "Hi."}]}', 'needs "role" and "content"'),
        (b'{"messages": [{"role": "user", "content": 7}]}', '"content" must be a string'),
        (b'{"utterances": ["a", "b"], "acts": ["ask"]}', '"acts" has 1 entries for 2 utterances'),
        (b'{"utterances": ["a"], "split": "holdout"}', "A split must be one of"),
        (b'{"utterances": ["caf\xe9", "caf\xc3\xa9"]}', "Save the file as UTF-8"),
        pytest.param(b"[" * 100_000, "nested beyond", id="nested"),
        pytest.param(b"[" * 101 + b"]" * 101, "nested beyond", id="nested a little"),
    ],
)
def test_a_bad_line_is_refused_with_the_file_and_the_line(tmp_path, line, message):
    path = tmp_path / "bad.jsonl"
    path.write_bytes(b'{"utterances": ["Fine."]}\n' + line)
    with pytest.raises(ValueError, match=rf"bad\.jsonl, line 2\b.*{message}"):
        load_dialogues(path)


@pytest.mark.parametrize("name", ["toy_chat_fine_tuning.jsonl", "weather_chat_fine_tuning.jsonl"])
def test_real_logs_keep_every_spoken_message(real_data, read, name):
    path = real_data / "chats" / name
    chats = [json.loads(line)["messages"] for line in path.read_text().splitlines()]
    spoken = [
        [m["content"].strip() for m in chat if m["role"] in ("user", "assistant") and m["content"]] for chat in chats
    ]
    assert [row["utterances"] for row in read(path)] == spoken


def test_the_real_sharegpt_file_loads_whole(real_data, read):
    path = real_data / "chats/sharegpt.json"
    expected = [(chat["id"], len(chat["conversations"])) for chat in json.loads(path.read_text())]
    assert [(row["id"], len(row["utterances"])) for row in read(path)] == expected


def test_a_message_s_other_keys_may_name_its_speaker_and_act(read, skipped):
    messages = [
        {"role": "user", "content": "Hi.", "Speaker": "Ann", "intent": "greet", "tag": "-1"},
        {"role": "bot", "content": " "},
    ]
    chats = [{"messages": messages, "moods": ["glad", ""]}]
    assert [(row["speakers"], row["acts"]) for row in read(chats)] == [(["Ann", "bot"], ["greet", None])]
    assert read(chats, "act=tag")[0]["acts"] == [None, None]
    assert list(skipped(chats)) == ["The list, column 'moods'"]


def test_a_line_may_be_a_bare_list_of_turns(write_jsonl, read):
    assert [row["utterances"] for row in read(write_jsonl([["a", "b"], ["c"]]))] == [["a", "b"], ["c"]]
