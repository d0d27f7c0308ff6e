import json
import shutil
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import hf_ssn
from hf_ssn.modeling.chat_template import prompt_ids
from hf_ssn.modeling.configuration import FORMAT_VERSION
from hf_ssn.modeling.encoding import encode_prompts, encode_replies
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.modeling_discriminator import encode_conditions
from hf_ssn.modeling.modeling_history_discriminator import encode_histories
from hf_ssn.modeling.prompts import Prompt

STORED = Path(__file__).parents[1] / "checkpoints"
CLASSES = {"ssn": hf_ssn.SSNModel, "generator": hf_ssn.ActGenerator, "discriminator": hf_ssn.TokenDiscriminator}
CONTEXT = ["Hello.", "Hi, what can I get you?", "A tea, please.", "Small or large?", "Large.", "With milk?"]


def outputs(folder):
    record = {"context": CONTEXT, "act": "question", "meta": {"domain": "train", "age": "old"}}
    model, tokenizer = (auto.from_pretrained(folder / "discriminator") for auto in (AutoModel, AutoTokenizer))
    conditions = encode_conditions(tokenizer, model.config, [Prompt.parse(record)])
    judged = model(*encode_replies(tokenizer, model.config, ["Yes."]), **conditions)
    logits = {}
    for encoder, name in (("flat", "generator"), ("hierarchical", "generator"), ("attention", "attention")):
        generator = AutoModel.from_pretrained(folder / name, context_encoder=encoder)
        inputs = encode_prompts(tokenizer, generator.config, [Prompt.parse(record)])
        logits[encoder] = generator(**inputs, decoder_input_ids=torch.tensor([[1]])).logits[0, 0, :4].tolist()
    backbone, exchange = AutoModel.from_pretrained(folder / "backbone"), {"context": CONTEXT, "reply": "Yes."}
    history, policy, world, judge = (
        AutoModel.from_pretrained(folder / name) for name in ("history", "policy", "world-model", "experience")
    )
    features = (torch.arange(3 * 270).view(3, 270) % 7 == 0).float()
    return {
        **logits,
        "history": history(**encode_histories(tokenizer, history.config, [CONTEXT])).logits.item(),
        "policy": policy(features[0, :213])[:4].tolist(),
        "world-model": torch.cat(
            [head.flatten()[:4] for head in world(features[:1], torch.tensor([19])).values()]
        ).tolist(),
        "experience": judge(features[:1, :213], features[None, :, :126], torch.tensor([3])).item(),
        "reply": pipeline("dialogue-reply", str(folder / "generator"))(record)["reply"],
        "score": pipeline("dialogue-coherence", str(folder / "ssn"))(exchange)["score"],
        "coherence": pipeline("dialogue-coherence", str(folder / "coherence"))(exchange)["score"],
        "tagger": pipeline("dialogue-act", str(folder / "tagger"))(exchange)["score"],
        "backbone": backbone(**inputs, labels=torch.tensor([[40, 50, 2]])).loss.item(),
        "discriminator": torch.cat([head.flatten() for head in judged.values()]).tolist(),
    }


def test_the_checkpoints_of_format_1_give_their_stored_outputs():
    folder = STORED / "v1"
    stored = json.loads((folder / "outputs.json").read_text())
    assert outputs(folder) == {name: pytest.approx(value, abs=1e-4) for name, value in stored.items()}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("loader", [AutoModel, hf_ssn.SSNModel, hf_ssn.MatchingSSN])
def test_the_matcher_of_either_format_gives_the_stored_score_and_is_saved_as_format_2(tmp_path, version, loader):
    folder = STORED / f"v{version}/coherence"
    model, tokenizer = loader.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    score = pipeline("dialogue-coherence", model, tokenizer=tokenizer)({"context": CONTEXT, "reply": "Yes."})["score"]
    assert score == pytest.approx(json.loads((STORED / "v1/outputs.json").read_text())["coherence"], abs=1e-4)
    model.save_pretrained(tmp_path)
    saved = json.loads((tmp_path / "config.json").read_text())
    assert (type(model), saved["model_type"], saved["format_version"]) == (hf_ssn.MatchingSSN, "matching-ssn", 2)


def test_an_adapted_scorer_of_format_2_gives_its_stored_verdicts():
    stored = json.loads((STORED / "v2/outputs.json").read_text())["diagnoser"]
    found = hf_ssn.CoherenceScorer(STORED / "v2/diagnoser").diagnose([*CONTEXT, CONTEXT[1], "I am Kim. I am not Kim."])
    assert found["score"] == pytest.approx(stored["score"], abs=1e-4)
    assert found["turns"] == [pytest.approx(turn, abs=1e-4) for turn in stored["turns"]]


def test_the_ready_scorer_of_format_2_gives_its_stored_verdicts(earlier_ready):
    stored = list(map(json.loads, (STORED / "v2/ready.jsonl").read_text(encoding="utf-8").splitlines()))
    for chat, found in zip(stored, earlier_ready.diagnose([chat["messages"] for chat in stored]), strict=True):
        assert found["score"] == pytest.approx(chat["score"], abs=1e-3)
        assert [turn["score"] for turn in found["turns"]] == pytest.approx(chat["turn_scores"], abs=1e-3)
        assert [turn["fault"] for turn in found["turns"]] == chat["turn_faults"]


def outputs_of_format_2():
    policy, world, history = (
        AutoModel.from_pretrained(STORED / "v2" / n) for n in ("policy", "world-model", "history")
    )
    features, tokenizer = (torch.arange(12) % 3).float()[None], AutoTokenizer.from_pretrained(STORED / "v2/history")
    prompt = Prompt.parse({"context": CONTEXT[:3], "act": "question"})
    chat, chat_tokenizer = load_model(STORED / "v2/chat")
    seq2seq, seq2seq_tokenizer = load_model(STORED / "v2/encoder-decoder")
    inputs = encode_prompts(seq2seq_tokenizer, seq2seq.config, [prompt])
    return {
        "chat": chat(torch.tensor([prompt_ids(chat_tokenizer, chat.config, prompt)])).logits[0, -1, :4].tolist(),
        "encoder-decoder": seq2seq(**inputs, labels=torch.tensor([[40, 50, 2]])).loss.item(),
        "policy": policy(features)[0].tolist(),
        "world-model": torch.cat([head.flatten() for head in world(features, torch.tensor([2])).values()]).tolist(),
        "history": history(**encode_histories(tokenizer, history.config, [CONTEXT])).logits.item(),
    }


def test_the_other_checkpoints_of_format_2_give_their_stored_outputs():
    stored = json.loads((STORED / "v2/outputs.json").read_text())
    for name, found in outputs_of_format_2().items():
        assert found == pytest.approx(stored[name], abs=1e-4)


@pytest.mark.parametrize("name", CLASSES)
def test_a_model_round_trips_through_the_auto_classes(request, tmp_path, name):
    model = request.getfixturevalue(name)
    model.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1
    loaded = (AutoModelForSeq2SeqLM if name == "generator" else AutoModel).from_pretrained(tmp_path)
    assert type(loaded) is CLASSES[name]
    assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(STORED / "v1/ssn", tmp_path / "ssn")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(ValueError, match="Upgrade hf-ssn"):
        AutoModel.from_pretrained(folder)
