"""`hf-ssn score`: a line for each dialogue, and the best of them as a file."""

import json
import logging
import math
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import tee

import numpy as np
from tqdm.auto import tqdm

from hf_ssn.data_scripts.export import check_not_source
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.subset import check_subset_output, write_subset
from hf_ssn.modeling.coherence import check_part, dialogue_score, first_scored_turn, stream_scores, weakest_turn
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.modeling_ssn import SSNModel

logger = logging.getLogger(__name__)


def chosen(scores: Sequence[float], min_score: float | None, top_share: float | None) -> list[bool]:
    """Which scores reach `min_score`, or are in the `top_share`, where the earlier of two equal ones comes first."""
    if top_share is None:
        return [min_score is None or value >= min_score for value in scores]
    places = np.argsort(np.argsort(-np.array(scores), kind="stable"))
    return list(map(bool, places < math.ceil(round(top_share * len(scores), 6))))


def score(args: Namespace) -> Iterator[str]:
    """Score the coherence of each dialogue and each turn, from 0 to 1, and keep the best dialogues."""
    bound = args.top_share if args.min_score is None else args.min_score
    if (bound is None) != (args.output is None):
        raise InputError("To keep dialogues, pass --output FILE together with --min-score or --top-share.")
    if bound is not None and not 0 <= bound <= 1:
        raise InputError(f"--min-score and --top-share run from 0 to 1, so {bound} cannot be one.")
    builder = find_builder(args.source, args.columns)
    if args.output:
        check_not_source(args.output, builder.files)
        check_subset_output(builder, args.output)
    model, tokenizer = on_best_device(*load_model(args.model, SSNModel))
    check_part(model.config, args.part)
    first, totals, unscored = first_scored_turn(model.config, args.part), [], 0

    dialogues, ahead = tee(builder.stream())
    scores = stream_scores(model, tokenizer, (dialogue["utterances"] for dialogue in ahead), args.part)
    for dialogue, turns in tqdm(zip(dialogues, scores, strict=True), desc="Scoring", unit=" dialogues", leave=False):
        total = round(dialogue_score(turns, first), 4)
        totals += [total] if args.output else []
        unscored += len(turns) <= first
        result = {"id": dialogue["id"], "score": total, "turn_scores": [round(turn, 4) for turn in turns]}
        yield json.dumps({**result, "weakest_turn": weakest_turn(turns, first)}, ensure_ascii=False)
    if unscored:
        logger.warning(f"{unscored:,} dialogues have under {first + 1} utterances, too few to judge, and score 0.5.")
    if args.output:
        write_subset(builder, kept := chosen(totals, args.min_score, args.top_share), args.output)
        logger.info(f"Kept {sum(kept):,} of {len(kept):,} dialogues in {args.output}.")
