"""What `hf-ssn evaluate` measures of a coherence scorer, of each of its parts, and of an untrained encoder."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.corpora.ratings import Rated
from hf_ssn.data_scripts.examples import order_triples
from hf_ssn.evaluation.calibration import calibration_error
from hf_ssn.evaluation.contrasts import ScoreFunction, contrast
from hf_ssn.evaluation.statistics import Estimate, auc, bootstrap, mean_by_dialogue, spearman, with_intervals
from hf_ssn.modeling.encoding import to_device
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.scorer import Score, Scorer, mean_score
from hf_ssn.modeling.ssn_inputs import encode_ssn
from hf_ssn.modeling.triples import FIRST_ORDERED_TURN
from hf_ssn.modeling.utterance_encoder import encode_utterances, utterance_rows

Estimates = dict[str, dict[str, Estimate]]
"""For each part of the score, its measures."""

DIALOGUES_PER_BATCH = 32
TRIPLE_SAMPLES = 8
WINDOW_TURNS = 40
MAX_DIALOGUES = 1000
COSINE_TOKENS = 128
RATED_A_CALL = 256
CHANCE_MARGIN = 0.55


def cosine_scorer(name: str, device: torch.device) -> ScoreFunction:
    """The baseline that needs no training: the cosine between a reply and the last two utterances as one text."""
    encoder, tokenizer = load_encoder(name)
    encoder.to(device)

    @torch.no_grad()
    def score(dialogues: Sequence[Sequence[str]]) -> dict[str, list[float]]:
        sides = [" ".join(side) for dialogue in dialogues for side in (dialogue[-3:-1], dialogue[-1:])]
        inputs, row_of = utterance_rows(tokenizer, sides, COSINE_TOKENS)
        vectors = encode_utterances(encoder, **to_device(inputs, device)).cpu()[[row_of[text] for text in sides]]
        return {"cosine": (vectors[::2] * vectors[1::2]).sum(dim=1).tolist()}

    return score


@torch.no_grad()
def order_measures(
    model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: list[list[str]]
) -> tuple[int, dict[str, Estimate]]:
    """The number of balanced triples under strict sampling, the accuracy on them, and a dialogue against its shuffle.

    `order_accuracy` has every turn as the reply. `order_accuracy_whole_pairs` has only every second one, which is
    the paper's setting: the dialogue is cut into whole (Q, A) pairs from its start, and A is the reply.
    """
    windows = (
        texts[start : start + WINDOW_TURNS] for texts in dialogues for start in range(0, len(texts), WINDOW_TURNS)
    )
    dialogues = [window for window in windows if len(window) > FIRST_ORDERED_TURN][:MAX_DIALOGUES]
    if not dialogues:
        return 0, {}
    config, shuffler, rows, wins = model.config, random.Random(0), [], []
    for start in tqdm(range(0, len(dialogues), DIALOGUES_PER_BATCH), desc="Judging order", leave=False):
        batch = dialogues[start : start + DIALOGUES_PER_BATCH]
        seeds = range(start, start + len(batch))
        owners, triples, labels = order_triples(batch, "strict", config.context_window, TRIPLE_SAMPLES, seeds)
        logits = model(**to_device(encode_ssn(tokenizer, config, batch, owners, triples), model.device)).logits
        rows.append(torch.stack([(logits.cpu() > 0) == labels, start + owners, triples[:, 0, 1] % 2]))
        versions = [version for texts in batch for version in (texts, shuffler.sample(texts, len(texts)))]
        scores = [mean_score(turns) or 0.0 for turns in Scorer(model, tokenizer).score_turns(versions)]
        wins += [own > shuffled for own, shuffled in zip(scores[::2], scores[1::2], strict=True)]
    hits, sources, whole = torch.cat(rows, dim=1).numpy()
    return len(hits), {
        "order_accuracy": mean_by_dialogue(hits, sources),
        "order_accuracy_whole_pairs": mean_by_dialogue(hits[whole == 1], sources[whole == 1]),
        "above_shuffle": mean_by_dialogue(wins, range(len(wins))),
    }


def _rated_values(scorer: ScoreFunction, rated: Sequence[Rated]) -> dict[str, np.ndarray]:
    """Each item's value by part, or NaN if it has none. A dialogue's is the mean over its replies."""
    asked = [
        [tuple(item.utterances[:end]) for end in range(2, len(item.utterances) + 1)] if item.whole else []
        for item in rated
    ]
    asked = [turns or [tuple(item.utterances)] for item, turns in zip(rated, asked, strict=True)]
    distinct = list(dict.fromkeys(turn for turns in asked for turn in turns))
    values: dict[str, dict[tuple[str, ...], Score]] = defaultdict(dict)
    for start in tqdm(range(0, len(distinct), RATED_A_CALL), desc="Scoring rated replies", leave=False):
        for part, scores in scorer(batch := distinct[start : start + RATED_A_CALL]).items():
            values[part].update(zip(batch, scores, strict=True))
    return {
        part: np.array([mean_score(known[turn] for turn in turns) for turns in asked], dtype=float)
        for part, known in values.items()
    }


def _agreement(scores: np.ndarray, ratings: np.ndarray, contexts: list[np.ndarray], seed: int) -> tuple[str, Estimate]:
    """AUC if the ratings are good and bad alone, and else Spearman's correlation. The bootstrap draws contexts."""
    binary = len(set(ratings)) == 2

    def statistic(drawn: np.ndarray) -> float:
        rows = np.concatenate([contexts[number] for number in drawn])
        if not binary:
            return spearman(scores[rows], ratings[rows])
        good = ratings[rows] == ratings.max()
        return auc(scores[rows][good], scores[rows][~good]) if 0 < good.sum() < len(good) else 0.5

    return "auc" if binary else "spearman", bootstrap(statistic, len(contexts), seed)


def rating_measures(scorer: ScoreFunction, rated: Sequence[Rated]) -> tuple[Estimates, dict[str, int]]:
    """Each group's agreement with the ratings, and the mean Spearman of a file that has several sets of replies.

    An item that any part cannot judge is left out for them all. The second result counts those, by group.
    """
    values = _rated_values(scorer, rated)
    unscored = np.isnan(sum(values.values(), np.zeros(len(rated))))
    groups: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    left_out: Counter[str] = Counter()
    for row, item in enumerate(rated):
        if unscored[row]:
            left_out[item.group] += 1
        else:
            groups[item.group][tuple(item.context)].append(row)
    ratings, results = np.array([item.rating for item in rated]), {}
    for part, scores in values.items():
        measures, by_file = {}, defaultdict(list)
        for seed, (group, by_context) in enumerate(groups.items()):
            rows = np.concatenate(list(by_context.values()))
            if len(set(ratings[rows])) < 2 and group in left_out:
                continue
            if len(set(ratings[rows])) < 2:
                raise InputError(f"{group}: every rating is the same, so there is nothing to agree with.")
            edges = pairwise([0, *accumulate(map(len, by_context.values()))])
            kind, estimate = _agreement(scores[rows], ratings[rows], [np.arange(*edge) for edge in edges], seed)
            measures[f"{group}/{kind}"] = estimate
            by_file[group.partition("/")[0]].append(
                estimate if kind == "spearman" and not rated[rows[0]].whole else None
            )
        for name, sets in by_file.items():
            if len(sets) > 1 and all(sets):
                values, resampled = zip(*sets, strict=True)
                measures[f"{name}/mean_spearman"] = Estimate(fmean(values), np.mean(resampled, axis=0))
        results[part] = measures
    return results, dict(left_out)


def scorer_measures(
    model: SSNModel,
    tokenizer: PreTrainedTokenizerBase,
    dialogues: list[list[str]],
    generic: Sequence[str],
    rated: Sequence[Rated] = (),
    cosine: str | None = None,
) -> dict[str, Any]:
    """The score's measures, with 95% intervals. Under `parts` are those of each part alone, and of `cosine`."""
    own = Scorer(model, tokenizer).score_parts
    scorers: list[ScoreFunction] = [own, cosine_scorer(cosine, model.device)] if cosine else [own]

    def scorer(exchanges: Sequence[Sequence[str]]) -> dict[str, Sequence[Score]]:
        return {part: values for each in scorers for part, values in each(exchanges).items()}

    estimates: Estimates = defaultdict(dict)
    plain: dict[str, Any] = {}
    if dialogues:
        plain["triples"], estimates["score"] = order_measures(model, tokenizer, dialogues)
        contrasts = contrast(scorer, dialogues, generic)
        judged = ~np.isnan(contrasts.values["score"][:, 0])
        plain |= {"replies": int(judged.sum()), "unscored_replies": int((~judged).sum())}
        if judged.any():
            plain["calibration_error"] = round(calibration_error(contrasts, "score"), 4)
        for part, table in contrasts.values.items():
            for kind, wrong in zip(contrasts.kinds[1:], table.T[1:], strict=True):
                if (has := judged & ~np.isnan(wrong)).any():
                    wins = (1 + np.sign(table[has, 0] - wrong[has])) / 2
                    estimates[part][f"true_over_{kind}"] = mean_by_dialogue(wins, contrasts.owners[has])
    if rated:
        agreements, plain["unscored_ratings"] = rating_measures(scorer, rated)
        for part, measures in agreements.items():
            estimates[part] |= measures
    if not model.config.matches_replies:
        estimates.pop("order", None)  # It is the score.
    parts = {part: with_intervals(measures) for part, measures in estimates.items()}
    return {**plain, **parts.pop("score"), "parts": parts}


def weakness(measures: dict[str, Any]) -> str | None:
    """A warning, if a scorer's `scorer_measures` do not show that it has learned anything."""
    name = "true_over_random" if "matching" in measures.get("parts", {}) else "order_accuracy"
    low, high = measures.get("intervals", {}).get(name, (1, 1))
    if low > CHANCE_MARGIN:
        return None
    return (
        f"Do not rely on this scorer: on held-out dialogues its {name} is between {low:.2f} and {high:.2f}, where "
        "chance is 0.5. There was too little data, or too little training, to learn from."
    )
