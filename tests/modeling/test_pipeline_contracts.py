"""What users of transformers' own pipelines expect of these."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from transformers import GenerationConfig, pipeline
from transformers.pipelines.pt_utils import KeyDataset

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.modeling.encoding import encode_prompts

STORED = Path(__file__).parents[1] / "checkpoints/v1"
TASKS = {"dialogue-coherence": "ssn", "dialogue-reply": "generator", "dialogue-act": "tagger"}
CONTEXT = ["Hello.", "Hi, what can I get you?", "A tea, please."]
RECORDS = [{"context": CONTEXT, "reply": "Large?"}, {"context": CONTEXT * 2, "reply": "No.", "act": "inform"}]
CHAT = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate([*CONTEXT, "Large?"])]


@pytest.fixture(scope="module", params=TASKS)
def run(request):
    return pipeline(request.param, str(STORED / TASKS[request.param]), local_files_only=True)


@pytest.mark.parametrize("task", ["dialogue-reply", "dialogue-act"])
def test_a_task_without_a_default_model_says_so(task):
    with pytest.raises(ValueError, match=f"{task} pipeline has no default model"):
        pipeline(task)


def test_a_saved_pipeline_loads_without_its_code(run, tmp_path):
    run.save_pretrained(tmp_path)
    assert "custom_pipelines" not in (tmp_path / "config.json").read_text()
    assert pipeline(run.task, str(tmp_path), trust_remote_code=False)(RECORDS) == run(RECORDS)


def test_a_pipeline_that_format_1_saved_loads_too(run, tmp_path):
    config = shutil.copytree(STORED / TASKS[run.task], tmp_path / "piped") / "config.json"
    listed = {run.task: {"impl": f"pipelines.{type(run).__name__}", "pt": ["AutoModel"]}}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"custom_pipelines": listed}))
    assert pipeline(run.task, str(config.parent), trust_remote_code=False)(RECORDS) == run(RECORDS)


def test_every_kind_of_collection_gives_the_results_of_a_list(run):
    table = Dataset.from_list([{"act": None, "rating": 3} | record for record in RECORDS])
    nested = KeyDataset([{"record": record} for record in RECORDS], "record")
    assert run(tuple(RECORDS)) == run(RECORDS)
    for inputs in (table, table.to_iterable_dataset(), map(dict, RECORDS), iter(RECORDS), nested):
        assert list(run(inputs)) == run(RECORDS)
    assert list(run(iter([]))) == []
    assert len(run(table, batch_size=1)) == len(run(nested, batch_size=1)) == 2


def test_a_chat_is_an_input_as_for_text_generation(run):
    record = {
        "dialogue-coherence": {"messages": CHAT},
        "dialogue-reply": {"context": CHAT},
        "dialogue-act": RECORDS[0],
    }[run.task]
    assert run(CHAT) == run({"messages": CHAT}) == run(record)
    assert run([CHAT, CHAT]) == list(run(Dataset.from_dict({"messages": [CHAT, CHAT]}))) == run([record, record])


@pytest.mark.parametrize("name", ["examples.jsonl", "examples.parquet"])
def test_exported_examples_are_inputs(run, write_jsonl, tmp_path, name):
    chat = {"utterances": [*CONTEXT, "Large?"], "acts": ["inform", "question"] * 2, "meta": {"shop": "north"}}
    main(["data", str(write_jsonl([chat])), "--export", "examples", "--output", str(path := tmp_path / name)])
    rows = (Dataset.from_json if name.endswith("jsonl") else Dataset.from_parquet)(str(path))
    assert run(rows[2]) == run(RECORDS[0] | {"act": "question"})
    assert list(run(rows)) == run(rows.to_list())


@pytest.fixture(params=["gru", "causal", "backbone"])
def replier(request, make_generator, causal, tokenizer):
    if request.param == "causal":
        return pipeline("dialogue-reply", causal[0], tokenizer=causal[1], do_sample=False)
    if request.param == "gru":
        model = make_generator(initializer_range=1.5)
        model.token_bias.data[model.config.eos_token_id] = -100
        return pipeline("dialogue-reply", model, tokenizer=tokenizer)
    return pipeline("dialogue-reply", str(STORED / "backbone"), min_new_tokens=8, no_repeat_ngram_size=1)


def test_options_of_generate_have_their_effect_in_each_of_their_forms(replier):
    def reply(**options):
        return replier({"context": CONTEXT}, **options)["reply"]

    whole, short = reply(), reply(max_new_tokens=3)
    assert 0 < len(short) < len(whole)
    assert reply(generation_config=GenerationConfig(max_new_tokens=3)) == short
    assert reply(generate_kwargs={"max_new_tokens": 3}) == short
    stop = next(letter for letter in whole if letter.isascii() and letter.isalpha())
    assert stop in (stopped := reply(stop_strings=stop)) and whole.startswith(stopped) and stopped != whole
    several = GenerationConfig(num_beams=2, num_return_sequences=2)
    assert [len(own) for own in replier([{"context": CONTEXT}] * 3, generation_config=several)] == [2, 2, 2]
    with pytest.raises(ValueError, match="return_dict_in_generate cannot be used"):
        reply(return_dict_in_generate=True)


@pytest.mark.parametrize("replier", ["gru"], indirect=True)
def test_max_length_goes_before_the_generators_own_limit(replier):
    assert replier({"context": CONTEXT}, max_length=4) == replier({"context": CONTEXT}, max_new_tokens=3)


def test_a_reply_beside_a_chat_is_the_one_to_tag():
    tag = pipeline("dialogue-act", str(STORED / "tagger"))
    assert tag({"messages": CHAT[:3], "reply": "Large?"}) == tag(CHAT)


def test_a_causal_pipeline_that_is_saved_to_the_hub_is_private(hub, causal, tmp_path):
    pipeline("dialogue-reply", causal[0], tokenizer=causal[1]).save_pretrained(tmp_path / "piped", push_to_hub=True)
    assert "model.safetensors" in hub.repos["model", "someone/piped"] and hub.private == {"someone/piped"}


def test_a_backbone_generator_follows_a_generation_config_and_gives_its_scores(backbone, tokenizer, prompts):
    model = hf_ssn.BackboneGenerator.from_backbone(backbone, tokenizer, acts=["question", "inform", "directive"]).eval()
    inputs, config = encode_prompts(tokenizer, model.config, prompts), GenerationConfig(max_new_tokens=2)
    output = model.generate(**inputs, generation_config=config, return_dict_in_generate=True, output_scores=True)
    assert torch.equal(output.sequences, model.generate(**inputs, max_new_tokens=2))
    assert len(output.scores) == output.sequences.shape[1] == 2
