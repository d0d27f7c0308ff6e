"""`hf-ssn score`: a line for each dialogue, and the best of them as a file."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from hf_ssn.data_scripts.io.writing import check_output
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import Dialogue, trace_of
from hf_ssn.data_scripts.subset import check_subset_output, write_subset
from hf_ssn.modeling.adapter import ADAPTER
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.speakers import spoken_by
from hf_ssn.modeling.verdicts import FOREIGN, Score, Verdict, weakest_turn
from hf_ssn.scoring.filtering import chosen
from hf_ssn.scoring.scorer import CoherenceScorer

logger = logging.getLogger(__name__)


def _rounded(score: Score) -> Score:
    return None if score is None else round(score, 4)


def _result(dialogue: Dialogue, diagnosis: dict[str, Any], counted: list[int]) -> dict[str, Any]:
    """A dialogue's line, whose turns are counted as the user's own record counts them."""
    trace = trace_of(dialogue)
    spoken = trace.spread(range(len(diagnosis["turns"])))
    turns = [Verdict().reported() if turn is None else diagnosis["turns"][turn] for turn in spoken]
    judged_on = set(counted)
    scores = [own["score"] if turn in judged_on else None for turn, own in zip(spoken, turns, strict=True)]
    foreign = [place for place, own in enumerate(turns) if FOREIGN.items() <= own.items()]
    return {
        "id": dialogue["id"],
        "score": _rounded(diagnosis["score"]),
        **{key: diagnosis[key] for key in FOREIGN if key in diagnosis},
        "turn_scores": [_rounded(own["score"]) for own in turns],
        "turn_faults": [own["fault"] for own in turns],
        **({"foreign_turns": foreign} if foreign else {}),
        "weakest_turn": weakest_turn(scores),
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
    if any(Path(args.source, name).is_file() for name in ("model.safetensors", ADAPTER)):
        raise InputError(f"{args.source} is a model. The chats come last: hf-ssn score [MODEL] SOURCE.")
    builder = find_builder(args.source, args.columns, format=args.format)
    if args.output:
        check_output(args.source, args.output, args.overwrite)
        check_subset_output(builder, args.output)
    scorer = CoherenceScorer(args.model)
    scorer.check_part(args.part)

    totals: list[Score] = []
    foreign = 0
    dialogues, ahead = tee(builder.stream())
    diagnoses = scorer.diagnose_chats((spoken_by(own["utterances"], own["speakers"]) for own in ahead), args.part)
    for dialogue, found in tqdm(zip(dialogues, diagnoses, strict=True), desc="Scoring", unit=" dialogues", leave=False):
        result = _result(dialogue, found, scorer.counted_turns(dialogue["speakers"]))
        totals.append(result["score"])
        foreign += FOREIGN.items() <= result.items()
        yield json.dumps(result, ensure_ascii=False)
    if foreign:
        logger.warning(
            f"{foreign:,} of {len(totals):,} dialogues are not in English, and have no score. For another language, "
            "train a scorer with `hf-ssn train coherence --encoder`, on a multilingual encoder."
        )
    if unscored := totals.count(None) - foreign:
        logger.warning(
            f"{unscored:,} of {len(totals):,} dialogues could not be judged, and have no score: this scorer needs "
            f"{scorer.model.min_context + 1} or more utterances, and two speakers."
        )
    if args.output:
        write_subset(builder, kept := chosen(totals, args.min_score, args.top_share), args.output)
        logger.info(f"Kept {sum(kept):,} of {len(kept):,} dialogues in {args.output}.")
