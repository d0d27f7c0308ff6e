from functools import partial

import torch

from hf_ssn.training.samplers import TURNS_PER_RUN, SeededSampler, by_dialogue, by_length


def test_buckets_hold_like_lengths_and_every_row_once_an_epoch():
    lengths, seeds = torch.randint(1, 100, (1003,)), iter([0, 0, 1])
    sampler = SeededSampler(1003, partial(by_length, lengths, 10), seeds.__next__)
    first = list(sampler)
    assert sorted(first) == list(range(1003))
    batches = lengths[first[:1000]].view(-1, 10)
    assert 10 * batches.max(dim=1).values.sum() < 1.05 * batches.sum()
    assert list(sampler) == first != list(sampler)


def test_a_dialogues_examples_stay_together_and_a_long_one_is_cut():
    turns = torch.cat([torch.arange(1, size + 1) for size in (3, 1, 5, 100 * TURNS_PER_RUN, 2)])
    order = by_dialogue(turns, torch.Generator().manual_seed(0))
    assert sorted(order.tolist()) == list(range(len(turns)))
    after_a_jump = turns[order[1:][order.diff() != 1]]
    assert (after_a_jump % TURNS_PER_RUN == 1).all()
    assert len(after_a_jump) > 90
