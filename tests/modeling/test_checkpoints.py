import json
import shutil
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import hf_ssn
from hf_ssn.modeling.configuration import FORMAT_VERSION
from hf_ssn.modeling.encoding import encode_conditions, encode_prompts, encode_replies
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


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_checkpoint_gives_its_stored_outputs(version):
    folder = STORED / f"v{version}"
    stored = json.loads((folder / "outputs.json").read_text())
    assert outputs(folder) == {name: pytest.approx(value, abs=1e-4) for name, value in stored.items()}


@pytest.mark.parametrize("name", CLASSES)
def test_a_model_round_trips_through_the_auto_classes(request, tmp_path, name):
    model = request.getfixturevalue(name)
    model.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == FORMAT_VERSION
    loaded = (AutoModelForSeq2SeqLM if name == "generator" else AutoModel).from_pretrained(tmp_path)
    assert type(loaded) is CLASSES[name]
    assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(STORED / "v1/ssn", tmp_path / "ssn")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(ValueError, match="Upgrade hf-ssn"):
        AutoModel.from_pretrained(folder)
