"""Table 4 of "Self-Supervised Dialogue Learning": what people's votes for the best reply show."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import binomtest

from hf_ssn.evaluation.statistics import mean_by_dialogue


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value."""
    return float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def agreement(counts: np.ndarray) -> dict[str, float | None]:
    """From [items, systems] votes: how often two judges of an item agree, and Fleiss's kappa, where they exist."""
    shared = counts[counts.sum(axis=1) > 1]
    if not len(shared):
        return {"agreement": None, "fleiss_kappa": None}
    judges = shared.sum(axis=1)
    observed = float(((shared * (shared - 1)).sum(axis=1) / (judges * (judges - 1))).mean())
    chance = float(np.square(shared.sum(axis=0) / shared.sum()).sum())
    kappa = round((observed - chance) / (1 - chance), 4) if chance < 1 else None
    return {"agreement": round(observed, 4), "fleiss_kappa": kappa}


def vote_metrics(sheets: Sequence[Mapping[str, str]], systems: Sequence[str]) -> dict[str, Any]:
    """Each sheet names the winner of some items. Votes on one item are not independent, so the test counts items."""
    items = sorted({item for sheet in sheets for item in sheet})
    counts = np.array(
        [[sum(sheet.get(item) == name for sheet in sheets) for name in systems] for item in items], dtype=int
    )
    voted_items, winners = zip(*(vote for sheet in sheets for vote in sheet.items()), strict=True)
    rates = {name: mean_by_dialogue([winner == name for winner in winners], voted_items) for name in systems}
    tests = []
    for first, second in combinations(range(len(systems)), 2):
        margins = counts[:, first] - counts[:, second]
        won = [int((margins > 0).sum()), int((margins < 0).sum())]
        tests.append({"systems": [systems[first], systems[second]], "items_won": won, "p": sign_test(*won)})
    return {
        "judges": len(sheets),
        "items": len(items),
        "votes": len(winners),
        "win_rates": {
            name: {"rate": round(rate.value, 4), "interval": rate.interval()} for name, rate in rates.items()
        },
        **agreement(counts),
        "sign_tests": tests,
    }
