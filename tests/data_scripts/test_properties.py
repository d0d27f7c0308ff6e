"""Whatever is written comes back, and whatever is damaged is read or refused, with no other error."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path, PurePosixPath
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_ssn.data_scripts.corpora.swda import clean
from hf_ssn.data_scripts.io import json_values, json_window
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.reading.films import spoken_text
from hf_ssn.data_scripts.spacing import respace
from hf_ssn.modeling.errors import InputError

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0\r") | st.sampled_from(',;"\t\n'), min_size=1)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
KEYS = "messages utterances role content from value text act acts speakers meta split id chat turn references dialog"
records = st.recursive(
    st.none() | st.integers(0, 4) | st.sampled_from(["", "user", "train"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)
SAMPLES = {
    "a.json": '[{"messages": [{"role": "user", "content": "Hi"}]}, {"utterances": ["a", "b"], "acts": ["c", null]}]',
    "a.csv": 'chat,turn,text\n1,1,"Hi, you"\n1,2,Bye\n',
    "a.utt.csv": 'conversation_no,act_tag,caller,text\n1,sd,A,"{F Uh, } no"\n1,+,A,more /\n',
    "a.xml": '<?xml version="1.0" encoding="utf-8"?><d><s><time value="00:00:01,5"/>One two three four five</s></d>',
    "a.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\nOne two three four five\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@given(
    st.lists(st.lists(values, max_size=3), max_size=5), st.sampled_from([None, 1]), st.booleans(), st.integers(1, 40)
)
def test_an_array_gives_its_values_wherever_the_window_ends(items, indent, escaped, chunk):
    content = json.dumps(items, indent=indent, ensure_ascii=escaped).encode()
    file = File("a.json", PurePosixPath("a.json"), Path(), lambda: io.BytesIO(content))
    with patch.object(json_window, "CHUNK", chunk):
        assert [value for _, value in json_values.json_values(file)] == items


@given(st.lists(texts.filter(str.strip), min_size=2, max_size=6), st.sampled_from(",;\t"), st.randoms())
def test_a_table_gives_back_its_texts_in_order(folder, said, delimiter, random):
    rows = [["c", turn, text] for turn, text in enumerate(said)]
    with (folder / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["chat", "turn", "text"], *random.sample(rows, len(rows))])
    [dialogue] = find_builder(folder / "a.csv").stream()
    assert dialogue["utterances"] == [text.strip() for text in said]


def assert_read_or_refused(source):
    with suppress(InputError):
        for dialogue in find_builder(source).stream():
            assert len(dialogue["utterances"]) == len(dialogue["speakers"]) == len(dialogue["acts"])
            assert all(
                isinstance(text, str) for text in [dialogue["id"], *dialogue["utterances"], *dialogue["speakers"]]
            )


@given(st.lists(records, min_size=1, max_size=3))
def test_any_records_are_read_or_refused(rows):
    assert_read_or_refused(rows)


@pytest.mark.parametrize("name", SAMPLES)
@given(
    start=st.integers(0, 110),
    cut=st.integers(0, 8),
    noise=st.binary(max_size=2) | st.sampled_from([b'"', b"\n", b",", b"["]),
)
def test_a_damaged_file_is_read_or_refused(folder, name, start, cut, noise):
    content = SAMPLES[name].encode()
    (folder / name).write_bytes(content[:start] + noise + content[start + cut :])
    assert_read_or_refused(folder / name)


@given(st.lists(st.sampled_from(["we", "sail", "Boat", "7", ",", ".", "?", "$", "%"]), max_size=12))
def test_cleaning_loses_no_word(tokens):
    for tidy in (respace, clean, spoken_text):
        assert [*filter(str.isalnum, tidy(" ".join(tokens)))] == [*filter(str.isalnum, "".join(tokens))]
