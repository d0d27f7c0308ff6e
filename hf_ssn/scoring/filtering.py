"""Which dialogues a filter keeps."""

import math
from collections.abc import Sequence

from hf_ssn.modeling.verdicts import Score


def chosen(scores: Sequence[Score], min_score: float | None, top_share: float | None) -> list[bool]:
    """Which scores reach `min_score`, or are in the `top_share` of those that there are. The earlier wins a tie."""
    judged = {row: score for row, score in enumerate(scores) if score is not None}
    if top_share is None:
        kept = {row for row, score in judged.items() if min_score is None or score >= min_score}
    else:
        ranked = sorted(judged, key=judged.__getitem__, reverse=True)
        kept = set(ranked[: math.ceil(round(top_share * len(judged), 6))])
    return [row in kept for row in range(len(scores))]
