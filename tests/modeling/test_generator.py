import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from hf_ssn.modeling import modeling_generator
from hf_ssn.modeling.encoding import decode_replies, encode_prompts, encode_replies

REPLIES = ["Yes.", "I would like a large tea with milk and a slice of that cake, please.", "Small or large?"]


@pytest.fixture(params=["hierarchical", "flat", "attention"])
def generator(request, make_generator):
    return make_generator(context_encoder=request.param)


@pytest.fixture
def inputs(generator, tokenizer, prompts):
    return encode_prompts(tokenizer, generator.config, prompts)


@pytest.fixture
def labels(generator, tokenizer):
    ids, mask = encode_replies(tokenizer, generator.config, REPLIES)
    return ids.masked_fill(mask == 0, -100)


def logits_of(generator, inputs):
    return generator(**inputs, decoder_input_ids=torch.tensor([[1, 9]]).expand(len(inputs["input_ids"]), -1)).logits


@pytest.mark.parametrize("tied", [True, False])
def test_loss_and_gradient_equal_the_plain_padded_computation(generator, make_generator, inputs, labels, tied):
    encoder = generator.config.context_encoder
    generator = make_generator(context_encoder=encoder, tie_word_embeddings=tied, dropout=0.0, condition_dropout=0.0)
    labels[1, 2] = -100
    logits = generator(**inputs, decoder_input_ids=generator.prepare_decoder_input_ids_from_labels(labels)).logits
    plain, fast = F.cross_entropy(logits.transpose(1, 2), labels), generator(**inputs, labels=labels)
    assert_close(fast.loss, plain)
    assert_close(fast.logits[labels >= 0], logits[labels >= 0])
    training = generator.train()(**inputs, labels=labels).loss
    assert_close(training, plain)
    assert_close(*(torch.autograd.grad(loss, list(generator.parameters())) for loss in (training, plain)))


def test_the_encoder_equals_stock_layers_on_one_context_at_a_time(generator, inputs):
    encoder, plain = generator.encoder, []
    for ids, mask, floor in zip(inputs["input_ids"], inputs["attention_mask"], inputs["floor_ids"], strict=True):
        ids, floor = ids[mask == 1], floor[mask == 1]
        if generator.config.context_encoder != "hierarchical":
            read = encoder.context_gru(encoder.embeddings(ids))[0]
        else:
            utterances = ids.tensor_split((ids == 2).nonzero()[:-1, 0] + 1)
            read = torch.stack([encoder.context_gru(encoder.embeddings(part))[1].flatten() for part in utterances])
            floor = floor[ids == 2]
        plain.append(encoder.gru(torch.cat([read, F.one_hot(floor, 2)], dim=1))[1])
    both = encoder(**inputs).last_hidden_state[:, :1], torch.stack(plain)
    assert_close(*both)
    assert_close(*(torch.autograd.grad(states.square().sum(), list(encoder.parameters())) for states in both))


def test_the_hierarchical_encoder_reads_each_utterance_once(make_generator, inputs, monkeypatch):
    read, run = [], modeling_generator.run_on_tokens
    monkeypatch.setattr(modeling_generator, "run_on_tokens", lambda *args: read.append(len(args[2])) or run(*args))
    make_generator().encoder(**inputs)
    assert read == [inputs["attention_mask"].sum(dim=1).max()]  # The longest context holds the other two.


def test_no_output_projection_is_computed_on_padding(generator, inputs, labels):
    shapes = []
    generator.head.register_forward_hook(lambda module, args, output: shapes.append(output.shape[:-1]))
    generator.train()(**inputs, labels=labels)
    assert shapes == [((labels >= 0).sum(),)]


def test_outputs_do_not_depend_on_the_batch_or_the_padding(generator, tokenizer, prompts, inputs):
    batched = logits_of(generator, inputs)
    for row, prompt in enumerate(prompts):
        assert_close(logits_of(generator, encode_prompts(tokenizer, generator.config, [prompt]))[0], batched[row])
    for sides in [(3, 0), (0, 3)]:
        padded = {name: F.pad(inputs[name], sides) for name in ("attention_mask", "floor_ids")}
        padded["input_ids"] = F.pad(inputs["input_ids"], sides, value=17)
        assert_close(logits_of(generator, inputs | padded), batched)


@pytest.mark.parametrize("name", ["input_ids", "floor_ids", "act_ids", "meta_ids"])
def test_every_condition_reaches_the_decoder(generator, inputs, name):
    changed = inputs | {name: torch.ones_like(inputs[name])}
    assert not torch.allclose(logits_of(generator, changed), logits_of(generator, inputs), atol=1e-4)


def test_speakers_alternate_by_default_and_embeddings_can_replace_ids(generator, inputs):
    expected = logits_of(generator, inputs)
    assert_close(logits_of(generator, inputs | {"floor_ids": None}), expected)
    embed = generator.get_input_embeddings()
    embedded = {"inputs_embeds": embed(inputs["input_ids"]), "decoder_inputs_embeds": embed(torch.tensor([[1, 9]] * 3))}
    assert_close(generator(**inputs, **embedded).logits, expected)
    without_ids = generator(**inputs | {"input_ids": None}, **embedded).logits
    rows = slice(1 if generator.config.context_encoder == "hierarchical" else None)  # The first is one utterance.
    assert_close(without_ids[rows], expected[rows])


@pytest.mark.parametrize(
    "options",
    [{}, {"do_sample": True, "num_return_sequences": 2}, {"num_beams": 3}, {"num_beams": 3, "num_return_sequences": 2}],
)
def test_cached_generation_equals_uncached(generator, make_generator, inputs, options):
    generator = make_generator(context_encoder=generator.config.context_encoder, initializer_range=1.5)
    outputs, widths = [], []
    generator.decoder.register_forward_hook(lambda module, args, output: widths.append(args[0].shape[1]))
    for use_cache in (False, True):
        torch.manual_seed(1)
        widths.clear()
        outputs.append(generator.generate(**inputs, use_cache=use_cache, **options))
    assert torch.equal(*outputs)
    assert outputs[0][0].unique().numel() > 2
    assert set(widths) == {1}


def test_greedy_generation_takes_the_likeliest_token_and_ignores_the_batch(
    make_generator, generator, tokenizer, prompts, inputs
):
    generator = make_generator(initializer_range=1.5, context_encoder=generator.config.context_encoder)
    ids = generator.generate(**inputs)
    likeliest, running = generator(**inputs, decoder_input_ids=ids[:, :-1]).logits.argmax(dim=-1), ids[:, 1:] != 0
    assert torch.equal(likeliest[running], ids[:, 1:][running])
    alone = generator.generate(**encode_prompts(tokenizer, generator.config, prompts[:1]))
    assert decode_replies(tokenizer, alone)[0] == decode_replies(tokenizer, ids)[0]


def test_generate_takes_a_plain_tokenizer_call(generator, tokenizer, prompts):
    plain = generator.generate(**tokenizer("Good morning.", return_tensors="pt"), act_ids=torch.tensor([1]))
    assert torch.equal(plain, generator.generate(**encode_prompts(tokenizer, generator.config, prompts[:1])))
