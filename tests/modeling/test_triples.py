from collections import Counter
from itertools import combinations

import pytest
import torch

from hf_ssn.modeling.triples import DRAWS_PER_SAMPLE, sample_triples


def draw(turn, sampling, samples=6000, window=21):
    misordered = torch.arange(samples) % 2 == 1
    draws = torch.rand(samples, DRAWS_PER_SAMPLE)
    triples = sample_triples(torch.full((samples,), turn), misordered, draws, sampling, window)
    return list(zip(triples.tolist(), misordered.tolist(), strict=True))


def j_of(target, misordered):
    return target[2] if misordered else target[1]


@pytest.mark.parametrize("sampling", ["paper", "strict"])
@pytest.mark.parametrize(("turn", "history"), [(3, [1]), (4, [0, 2]), (7, [1, 3, 5]), (8, [0, 2, 4, 6])])
def test_every_allowed_triple_is_drawn_evenly_and_no_other(sampling, turn, history):
    pairs = [-3, -2, -1, *history]
    targets, references = Counter(), set()
    for (target, ordered, swapped), misordered in draw(turn, sampling):
        j = j_of(target, misordered)
        assert target == ([target[0], turn, j] if misordered else [target[0], j, turn])
        assert sampling == "paper" or j not in ordered + swapped
        targets[target[0], j] += 1
        references |= {tuple(ordered), (swapped[0], swapped[2], swapped[1])}

    assert set(targets) == {(i, j) for i, j in combinations(pairs, 2) if sampling == "paper" or j > 0}
    assert max(targets.values()) < 1.4 * min(targets.values())
    leaves_out_a_j = {triple for triple in combinations(pairs, 3) if any(j > 0 and j not in triple for j in pairs)}
    assert references == (leaves_out_a_j if sampling == "strict" else set(combinations(pairs, 3)))


def text_blind_accuracy(samples):
    """A pair that has padding or is in a reference cannot be the newest. Without that clue, guess."""
    known = [j_of(target, label) <= 0 or j_of(target, label) in a + b for (target, a, b), label in samples]
    return 0.5 + 0.5 * sum(known) / len(known)


def test_the_papers_sampling_gives_the_order_away_and_strict_sampling_does_not():
    four_pairs = [sample for turn in (1, 3, 5, 7) for sample in draw(turn, "paper")]
    assert text_blind_accuracy(four_pairs) > 0.95
    assert text_blind_accuracy([sample for turn in range(3, 9) for sample in draw(turn, "strict", 500)]) == 0.5


def test_history_stops_at_the_context_window():
    used = {pair for triples, _ in draw(40, "strict", window=7) for triple in triples for pair in triple}
    assert used == {-3, -2, -1, 34, 36, 38, 40}
