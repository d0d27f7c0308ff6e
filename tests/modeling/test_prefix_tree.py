"""One pass over a tree of tokens must equal a plain pass over each sequence."""

import pytest
import torch
import transformers
from torch.testing import assert_close

from hf_ssn.modeling import prefix_tree
from hf_ssn.modeling.prefix_tree import TreeReader, trees_of

SIZES = {"vocab_size": 40, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
ATTENTION = SIZES | {"num_attention_heads": 2, "intermediate_size": 16}
CONFIGS = {
    "llama": (transformers.LlamaConfig(**ATTENTION, num_key_value_heads=1), True),
    "gpt2": (transformers.GPT2Config(**SIZES, n_head=2, bos_token_id=0, eos_token_id=0), True),
    "neox": (transformers.GPTNeoXConfig(**ATTENTION), True),
    "window": (transformers.MistralConfig(**ATTENTION, num_key_value_heads=1, sliding_window=3), False),
    "local": (transformers.GPTNeoConfig(**SIZES, num_heads=2, num_layers=2, attention_types=[[["local"], 2]]), False),
    "alibi": (transformers.BloomConfig(**SIZES, n_head=2), False),
    "recurrent": (transformers.MambaConfig(**SIZES, state_size=4), False),
}
PROMPTS = [[5, 6, 7, 8], [5, 6, 7, 8], [5, 6, 9], [5, 6, 7, 8, 10, 11, 12], [20]]
REPLIES = [[10, 11, 3], [10, 13], [3], [14, 15, 16, 17], [21, 3]]


@pytest.fixture(params=CONFIGS)
def reader(request):
    config, shares = CONFIGS[request.param]
    config.update({"max_context_tokens": 20, "max_utterance_tokens": 8})
    reader = TreeReader(transformers.AutoModelForCausalLM.from_config(config).train())
    assert reader.shares == shares
    return reader


def plain_logps(model, prompt, reply):
    logits = model.eval()(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(dim=1)[range(len(reply)), reply]


@pytest.mark.parametrize("tokens", [512, 4])
def test_log_probabilities_and_gradients_are_those_of_plain_passes(reader, tokens, monkeypatch):
    monkeypatch.setattr(prefix_tree, "TOKENS_TO_READ", (tokens, tokens))
    model, weights = reader.model, list(reader.model.parameters())
    found = reader.logps(PROMPTS, REPLIES)
    gradients = torch.autograd.grad(found.sum(), weights)
    assert model.training
    expected = torch.cat([plain_logps(model, *pair) for pair in zip(PROMPTS, REPLIES, strict=True)])
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert_close(gradients, torch.autograd.grad(expected.sum(), weights), atol=1e-3, rtol=1e-3)


def test_greedy_continuations_are_those_of_plain_passes(reader):
    limits, expected = [6, 2, 5, 1, 7], []
    for prompt, limit in zip(PROMPTS, limits, strict=True):
        expected.append(reply := [])
        while len(reply) < limit:
            reply.append(int(reader.model.eval()(torch.tensor([prompt + reply])).logits[0, -1].argmax()))
    end = expected[-1][3]
    expected = [reply[: reply.index(end) + 1] if end in reply else reply for reply in expected]
    reader.model.generation_config.eos_token_id = end
    assert reader.continuations(PROMPTS, limits, lambda logits: logits.argmax(dim=1)) == expected


def test_a_shared_prefix_is_held_once():
    [tree] = trees_of(PROMPTS, 100)
    assert [len(own.paths) for own in trees_of(PROMPTS * 60, 100)] == [256, 44]
    assert tree.ids == [5, 6, 7, 8, 9, 10, 11, 12, 20]
    assert [len(tree.paths) for tree in trees_of(PROMPTS, 0)] == [1] * 5
