from math import log

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from hf_ssn.modeling.encoding import encode_replies
from hf_ssn.modeling.modeling_discriminator import discriminator_loss, encode_conditions
from hf_ssn.modeling.prompts import Prompt

REPLIES = ["", "I would like a large tea with milk, please.", "Small or large?"]


def encode(discriminator, tokenizer, prompts, replies):
    ids, mask = encode_replies(tokenizer, discriminator.config, replies)
    return {"input_ids": ids, "attention_mask": mask, **encode_conditions(tokenizer, discriminator.config, prompts)}


@pytest.fixture
def inputs(discriminator, tokenizer, prompts):
    return encode(discriminator, tokenizer, prompts, REPLIES)


def test_loss_is_the_sum_of_the_global_act_and_local_terms():
    loss = discriminator_loss(
        logits=torch.tensor([0.9, 0.2]).logit(),
        act_logits=torch.tensor([[0.25, 0.75], [0.99, 0.01]]).log(),
        token_logits=torch.tensor([[0.5, 0.6], [0.3, 0.999]]).logit(),
        mask=torch.tensor([[True, True], [True, False]]),
        is_human=torch.tensor([1, 0]),
        act_ids=torch.tensor([1, 1]),
    )
    local = ((log(0.5) + log(0.6)) / 2 + log(0.7)) / 2
    assert loss.item() == pytest.approx(-(log(0.9) + log(0.8)) / 2 - log(0.75) - local)


def test_only_the_per_token_head_is_told_the_act(discriminator, inputs):
    first, second = discriminator(**inputs), discriminator(**inputs | {"act_ids": inputs["act_ids"] + 1})
    assert torch.equal(first.act_logits, second.act_logits)
    assert torch.equal(first.logits, second.logits)
    assert not torch.allclose(first.token_logits, second.token_logits)


@pytest.mark.parametrize("name", ["input_ids", "context_ids", "meta_ids"])
def test_the_act_head_reads_the_reply_alone_and_the_others_read_everything(discriminator, inputs, name):
    first, second = discriminator(**inputs), discriminator(**inputs | {name: torch.ones_like(inputs[name])})
    assert not any(torch.allclose(first[head], second[head]) for head in ("logits", "token_logits"))
    assert torch.equal(first.act_logits, second.act_logits) == (name != "input_ids")


def test_outputs_do_not_depend_on_the_batch_or_the_padding(discriminator, tokenizer, prompts, inputs):
    padded = {name: F.pad(inputs[name], (2, 3), value=2) for name in ("input_ids", "context_ids")}
    padded |= {name: F.pad(inputs[name], (2, 3)) for name in ("attention_mask", "context_mask")}
    batched = discriminator(**inputs | padded)
    for row in range(3):
        alone = discriminator(**encode(discriminator, tokenizer, [prompts[row]], [REPLIES[row]]))
        assert_close(alone.logits[0], batched.logits[row])
        assert_close(alone.act_logits[0], batched.act_logits[row])
        assert_close(alone.token_logits[0], batched.token_logits[row][padded["attention_mask"][row] == 1])


def test_embeddings_can_replace_ids(discriminator, inputs):
    embedded = discriminator.get_input_embeddings()(inputs["input_ids"])
    output = discriminator(**inputs | {"input_ids": None}, inputs_embeds=embedded)
    assert_close(output.token_logits, discriminator(**inputs).token_logits)


def test_with_no_act_requested_a_replys_merit_is_its_chance_of_being_human(discriminator, tokenizer):
    prompts = [Prompt.parse({"context": ["Tea?"]})] * len(REPLIES)
    turns = list(zip(prompts, REPLIES, strict=True))
    assert_close(discriminator.merits(tokenizer, turns), discriminator.discriminate(tokenizer, turns).logits.sigmoid())
