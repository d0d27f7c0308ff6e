import pytest
import torch
from transformers import AutoTokenizer

from hf_ssn.modeling.encoding import decode_replies, encode_prompts, encode_replies
from hf_ssn.modeling.prompts import Prompt


@pytest.mark.parametrize(
    "text", ["I'm fine, thanks. And you?", "Ça coûte 5,50 €: 好的 Привет 🙂", "Say </s> or <pad><s>."]
)
def test_text_survives_encoding_and_special_tokens_in_it_stay_text(generator, tokenizer, tmp_path, text):
    generator.config.max_utterance_tokens = 99
    tokenizer.save_pretrained(tmp_path)
    reloaded = AutoTokenizer.from_pretrained(tmp_path)
    ids, _ = encode_replies(reloaded, generator.config, [text])
    assert [token for token in ids[0].tolist() if token in reloaded.all_special_ids] == [reloaded.eos_token_id]
    assert reloaded(text).input_ids == ids[0].tolist()
    assert decode_replies(reloaded, ids) == [text] == [reloaded.decode(ids[0], skip_special_tokens=True)]


def test_nothing_after_the_end_token_is_decoded(tokenizer):
    ids = torch.tensor([tokenizer("Yes.").input_ids + tokenizer("No.").input_ids])
    assert decode_replies(tokenizer, ids) == ["Yes."]


def test_truncation_keeps_the_newest_context_and_the_start_of_the_reply(generator, tokenizer):
    config = generator.config
    short = Prompt.parse({"context": [f"{number}" for number in range(30)]})
    long = Prompt.parse({"context": ["Old.", "tea " * 1_000_000 + "cake"]})
    inputs = encode_prompts(tokenizer, config, [short, long])
    assert tokenizer.decode(inputs["input_ids"][0], skip_special_tokens=True) == " ".join(map(str, range(20, 30)))
    assert inputs["input_ids"].shape[1] == config.max_context_tokens
    assert tokenizer.decode(inputs["input_ids"][1]).endswith("tea tea cake</s>")

    ids, _ = encode_replies(tokenizer, config, ["Yes " + "tea " * 1000])
    assert ids.shape == (1, config.max_utterance_tokens)
    assert tokenizer.decode(ids[0]).startswith("Yes tea")
    assert tokenizer.eos_token_id not in ids  # Like a sampled reply that reached the limit.


@pytest.mark.parametrize(
    ("record", "floor"),
    [
        ({"context": ["a", "b", "c"]}, [False, True, False]),
        ({"context": ["a", "b", "c"], "speakers": ["x", "y", "y"]}, [True, False, False]),
        ({"context": ["a", "b", "c"], "speakers": ["x", "y", "z", "z"]}, [False, False, True]),
        ({"context": [{"role": role, "content": "a"} for role in ("system", "assistant", "user")]}, [True, False]),
        ({"context": []}, []),
    ],
)
def test_the_floor_marks_the_repliers_utterances(record, floor):
    assert Prompt.parse(record).floor == floor


def test_missing_and_unseen_meta_values_are_unknown(generator, tokenizer):
    metas = [{"domain": "train", "age": "old"}, {"domain": "moon"}]
    prompts = [Prompt.parse({"context": ["Hi."], "meta": meta}) for meta in metas]
    assert encode_prompts(tokenizer, generator.config, prompts)["meta_ids"].tolist() == [[0, 3], [-1, -1]]
