import json
import os

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.export import write_jsonl as export
from hf_ssn.data_scripts.loading import read_dialogues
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
        assert "Left out 3 " in caplog.text
        assert act_names(dialogues) == ["inform", "question"]
        assert dialogues[0] == {
            "id": "7",
            "utterances": ["Is the café open?", "Yes.", "null"],
            "speakers": ["user", "assistant", "guest"],
            "acts": [1, 0, -1],
            "meta": {"room": "007", "seats": "2"},
        }


def test_a_file_as_windows_saves_it_gives_the_same_dialogues(write_jsonl, tmp_path):
    saved = tmp_path / "CHATS.JSONL"
    saved.write_bytes(f"\ufeff {json.dumps(CHAT, ensure_ascii=False)} \r\n\r\n".encode())
    assert read_dialogues(saved)[:] == read_dialogues(write_jsonl([CHAT]))[:]


def test_the_cache_follows_the_content(write_jsonl):
    path = write_jsonl([{"utterances": ["tea"]}])
    first, status = read_dialogues(path), path.stat()
    assert read_dialogues(path).cache_files == first.cache_files
    write_jsonl([{"utterances": ["jam"]}])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read_dialogues(path)[0]["utterances"] == ["jam"]


def test_the_label_map_survives_a_split_that_lacks_a_class(write_jsonl, tmp_path):
    write_jsonl([{"utterances": ["a", "b"], "acts": ["ask", "tell"]}], "train.jsonl")
    write_jsonl([{"utterances": ["c"], "acts": ["tell"]}], "test.jsonl")
    data = load_dialogues(tmp_path)
    assert [act_names(split) for split in data.values()] == [["ask", "tell"]] * 3
    assert data["test"][0]["acts"] == [1]


def test_splits_are_stable_as_a_file_grows_and_copies_stay_together(write_jsonl):
    chats = [{"utterances": [f"Table {number}?", "Yes."]} for number in range(400)]
    copies = [{"utterances": [f"table {number} ?", "YES!"]} for number in range(400)]
    splits = read_dialogues(write_jsonl(chats))["split"][:]
    assert 340 < splits.count("train") < 380
    assert set(splits) == {"train", "validation", "test"}
    assert read_dialogues(write_jsonl(copies + chats))["split"][:] == splits * 2


def test_an_export_loads_back_the_same(write_jsonl, tmp_path):
    dialogues = read_dialogues(write_jsonl([CHAT, {"messages": []}, {"utterances": ["=1+1\u2028</s>"]}]))
    export(dialogues, tmp_path / "out.jsonl")
    assert read_dialogues(tmp_path / "out.jsonl")[:] == dialogues[:]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"messages": [', "column 15: expected one whole JSON object"),
        (b'["Hello."]', 'Expected one object with "messages"'),
        (b'{"messages": "Hello."}', '"messages" must be a list'),
        (b'{"messages": [{"role": "user", "text": "Hi."}]}', 'needs "role" and "content"'),
        (b'{"messages": [{"role": "user", "content": 7}]}', '"content" must be a string'),
        (b'{"utterances": ["a", "b"], "acts": ["ask"]}', '"acts" has 1 entries for 2 utterances'),
        (b'{"utterances": ["a"], "split": "holdout"}', '"split" must be one of'),
        (b'{"utterances": ["\\ud83d"]}', "half of a surrogate pair"),
        (b'{"utterances": ["caf\xe9"]}', "not UTF-8"),
        pytest.param(b"[" * 100_000, "recursion", id="nested"),
    ],
)
def test_a_bad_line_is_refused_with_the_file_and_the_line(tmp_path, line, message):
    path = tmp_path / "bad.jsonl"
    path.write_bytes(b'{"utterances": ["Fine."]}\n' + line)
    with pytest.raises(ValueError, match=rf"bad\.jsonl, line 2\b.*{message}"):
        load_dialogues(path)


def test_a_source_with_nothing_in_it_is_refused(write_jsonl, tmp_path):
    for source, message in [(tmp_path / "x", "no such file"), (tmp_path, "named train"), (write_jsonl([]), "no utter")]:
        with pytest.raises(ValueError, match=message):
            load_dialogues(source)


@pytest.mark.parametrize("name", ["toy_chat_fine_tuning.jsonl", "weather_chat_fine_tuning.jsonl"])
def test_real_logs_keep_every_spoken_message(real_data, name):
    path = real_data / "chats" / name
    chats = [json.loads(line)["messages"] for line in path.read_text().splitlines()]
    spoken = [[m["content"] for m in chat if m["role"] in ("user", "assistant") and m["content"]] for chat in chats]
    assert read_dialogues(path)["utterances"][:] == spoken
