"""The `tagger` recipe and what uses its result, on a tiny encoder."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from transformers import pipeline

from hf_ssn.cli.main import main
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import act_names, named_acts


@pytest.fixture(scope="module")
def tagger(corpus_file, encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagging")
    options = [
        "--encoder",
        encoder_folder,
        "--learning-rate",
        "3e-3",
        "--num-train-epochs",
        8,
        "--eval-strategy",
        "epoch",
    ]
    assert main(list(map(str, ["train", "tagger", "--data", corpus_file, "--output-dir", folder, *options]))) == 0
    return folder / "tagger"


def test_the_tagger_learns(tagger, corpus_file, capsys):
    assert main(["evaluate", str(tagger), "--data", str(corpus_file)]) == 0
    assert json.loads(capsys.readouterr().out)["act_accuracy"] > 0.85


def test_tag_fills_in_missing_acts_as_the_pipeline_does_and_says_so(tagger, data, write_jsonl, capsys):
    texts = data["test"][0]["utterances"]
    source = write_jsonl([{"utterances": texts}, {"utterances": texts[:2], "acts": ["mine", None]}])
    assert main(["tag", str(tagger), str(source)]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    results = pipeline("dialogue-act", str(tagger))(
        [{"context": texts[:turn], "reply": text} for turn, text in enumerate(texts)]
    )
    assert (first["acts"], first["acts_from"]) == ([result["act"] for result in results], "model-labelled")
    assert (second["acts"], second["acts_from"]) == (["mine", first["acts"][1]], "partly model-labelled")
    assert [result["act"] for result in results] == named_acts(data["test"][0]["acts"], act_names(data["test"]))


def test_tags_point_to_the_user_s_record_and_load_again(tagger, write, write_jsonl, capsys):
    turns = {"system": "Be brief.", "user": "Are you open today?", "assistant": ""}
    source = write_jsonl([{"messages": [{"role": role, "content": text} for role, text in turns.items()]}])
    assert main(["tag", str(tagger), str(source)]) == 0
    result = json.loads(line := capsys.readouterr().out)
    assert (result["acts"], result["turn_acts"]) == (["question", None], [None, "question", None])
    assert result["place"].endswith("line 1")
    [again] = find_builder(write("tagged.jsonl", line)).stream()
    assert (again["utterances"], again["acts"]) == (result["utterances"], result["acts"])


def test_the_example_goes_from_raw_logs_to_a_generator(tagger, data, write_jsonl, tmp_path, monkeypatch):
    logs = write_jsonl({"utterances": texts} for texts in data["train"]["utterances"][:12])
    monkeypatch.setattr(sys, "argv", list(map(str, ["example", tagger, logs, tmp_path / "run", "--max-steps", 2])))
    runpy.run_path(Path(__file__).parents[2] / "examples/label_and_train.py")
    assert "question" in json.loads((tmp_path / "run/generator/config.json").read_text())["acts"]
