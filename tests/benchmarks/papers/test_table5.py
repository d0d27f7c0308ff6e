import pytest

from benchmarks.papers import table5


def curve(*successes):
    shared = {"reward": 10, "turns": 12, "real_transitions": 1000, "simulated": 40}
    return [
        {"epoch": 100 * (n + 1), "success": success, "admitted": 10 * (n + 1), **shared}
        for n, success in enumerate(successes)
    ]


def test_the_interval_is_students_over_seeds():
    assert table5.success([0.7, 0.75, 0.8]) == ".750 [.626, .874]"  # 4.303 * 0.05 / sqrt(3)
    assert table5.success([0.7]) == ".700"


@pytest.mark.parametrize(
    ("epoch", "cells"),
    [
        (100, "| .400 | 10.0 | 12.0 | 1,000 | 25% | .7467 / 43.59 / 14.03 |"),
        (300, "| .800 | 10.0 | 12.0 | 1,000 | 50% | .7200 / 40.85 / 13.11 |"),
    ],
)
def test_a_row_has_the_worst_seed_the_share_admitted_so_far_and_the_published_figures(epoch, cells):
    assert cells in table5.report({("D3Q", 5): [curve(0.4, 0.6, 0.9), curve(0.5, 0.6, 0.8)]}, [epoch])
