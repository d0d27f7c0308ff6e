"""`hf-ssn score`: a line for each dialogue, and the best of them as a file."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from itertools import tee
from typing import Any

from tqdm.auto import tqdm

from hf_ssn.data_scripts.io.writing import check_output
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import Dialogue, trace_of
from hf_ssn.data_scripts.subset import check_subset_output, write_subset
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.scorer import Score, mean_score, weakest_turn
from hf_ssn.scoring.filtering import chosen
from hf_ssn.scoring.scorer import CoherenceScorer

logger = logging.getLogger(__name__)


def _rounded(score: Score) -> Score:
    return None if score is None else round(score, 4)


def _result(dialogue: Dialogue, scores: list[Score]) -> dict[str, Any]:
    """A dialogue's line, whose turns are counted as the user's own record counts them."""
    trace = trace_of(dialogue)
    turns = trace.spread(scores)
    return {
        "id": dialogue["id"],
        "score": _rounded(mean_score(turns)),
        "turn_scores": list(map(_rounded, turns)),
        "weakest_turn": weakest_turn(turns),
        **trace.reported(),
    }


def score(args: Namespace) -> Iterator[str]:
    bound = args.top_share if args.min_score is None else args.min_score
    if (bound is None) != (args.output is None):
        raise InputError("To keep dialogues, pass --output FILE together with --min-score or --top-share.")
    if args.overwrite and not args.output:
        raise InputError("--overwrite needs --output FILE.")
    if bound is not None and not 0 <= bound <= 1:
        raise InputError(f"--min-score and --top-share run from 0 to 1, so {bound} cannot be one.")
    builder = find_builder(args.source, args.columns, format=args.format)
    if args.output:
        check_output(args.source, args.output, args.overwrite)
        check_subset_output(builder, args.output)
    scorer = CoherenceScorer(args.model)
    scorer.check_part(args.part)

    totals: list[Score] = []
    dialogues, ahead = tee(builder.stream())
    scores = scorer.score_chats(ahead, args.part)
    for dialogue, turns in tqdm(zip(dialogues, scores, strict=True), desc="Scoring", unit=" dialogues", leave=False):
        result = _result(dialogue, turns)
        totals.append(result["score"])
        yield json.dumps(result, ensure_ascii=False)
    if unscored := totals.count(None):
        logger.warning(
            f"{unscored:,} of {len(totals):,} dialogues could not be judged, and have no score: this scorer needs "
            f"{scorer.model.min_context + 1} or more utterances, and two speakers."
        )
    if args.output:
        write_subset(builder, kept := chosen(totals, args.min_score, args.top_share), args.output)
        logger.info(f"Kept {sum(kept):,} of {len(kept):,} dialogues in {args.output}.")
