import pytest
import torch
import transformers
from torch.testing import assert_close
from transformers import pipeline

import hf_ssn
from hf_ssn.modeling.encoding import encode_prompts, encode_replies
from hf_ssn.modeling.replying import generate_replies
from hf_ssn.training.gan.policies import policy_for


@pytest.fixture
def generator(backbone, tokenizer):
    acts, meta = ["inform", "question", "directive"], {"domain": ["cafe"], "age": ["young"]}
    return hf_ssn.BackboneGenerator.from_backbone(backbone, tokenizer, acts, meta, max_utterance_tokens=8).eval()


def state_of(generator, tokenizer, prompts):
    inputs = encode_prompts(tokenizer, generator.config, prompts)
    return generator.initial_state(generator.read_context(**inputs), inputs["act_ids"], inputs["meta_ids"])


def test_the_prompt_spells_out_the_meta_the_speakers_and_the_act(generator, tokenizer, prompts):
    texts = [tokenizer.decode(row[row >= 0]) for row in state_of(generator, tokenizer, prompts)]
    assert texts[0] == "They: Good morning. Your reply, as question:"
    assert texts[1].startswith("age: young domain: cafe They: Good morning. You: Hello")


def test_log_probabilities_do_not_depend_on_the_batch(generator, tokenizer, prompts):
    ids, mask = encode_replies(tokenizer, generator.config, ["Yes.", "That will be two pounds.", ""])
    together = generator.per_token_logps(state_of(generator, tokenizer, prompts), ids, mask)
    for row, length in enumerate(mask.sum(dim=1)):
        state = state_of(generator, tokenizer, [prompts[row]])
        assert_close(
            generator.per_token_logps(state, ids[[row], :length], mask[[row], :length])[0], together[row, :length]
        )


def test_greedy_replies_follow_those_log_probabilities(generator, tokenizer, prompts):
    state = state_of(generator, tokenizer, prompts)
    ids = generator.continue_from(state, max_new_tokens=4)
    assert torch.equal(generator._logits(state, ids)[..., : len(tokenizer)].argmax(dim=2), ids)


def test_a_rollout_keeps_its_prefix_and_samples_the_rest(generator, tokenizer, prompts):
    state = state_of(generator, tokenizer, prompts[:1] * 20)
    ids, _ = policy_for(generator, tokenizer).complete(state, torch.tensor([[5, 6, 7]] * 20), torch.tensor([3, 1] * 10))
    assert ids[::2, :3].tolist() == [[5, 6, 7]] * 10
    assert ids[1::2, 0].tolist() == [5] * 10
    assert len(ids[1::2, 1].unique()) > 5
    assert policy_for(generator, tokenizer).sample(state)[0].max() < len(tokenizer)


def test_a_saved_generator_gives_the_same_replies_in_the_pipeline(generator, tokenizer, prompts, tmp_path):
    for part in (generator, tokenizer):
        part.save_pretrained(tmp_path)
    assert isinstance(transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path), hf_ssn.BackboneGenerator)
    result = pipeline("dialogue-reply", str(tmp_path))({"context": prompts[0].context, "act": "question"}, num_beams=2)
    assert [result["reply"]] == generate_replies(generator, tokenizer, prompts[:1], num_beams=2)
