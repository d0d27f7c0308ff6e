"""What `hf-ssn evaluate` measures of a coherence scorer, of each of its parts, and of an untrained encoder."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from hf_ssn.data_scripts.corpora.ratings import Rated
from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.data_scripts.windows import cut
from hf_ssn.evaluation.agreement import Estimates, rating_metrics
from hf_ssn.evaluation.calibration import calibration_error
from hf_ssn.evaluation.contrasts import ScoreFunction, contrast
from hf_ssn.evaluation.faults import fault_metrics, search_metrics, spread
from hf_ssn.evaluation.statistics import Estimate, mean_by_dialogue, with_intervals
from hf_ssn.modeling.encoding import to_device
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.modeling.order import OrderModel
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.speakers import speakers_of, spoken_by
from hf_ssn.modeling.triples import FIRST_ORDERED_TURN
from hf_ssn.modeling.utterance_encoder import encode_utterances, utterance_rows
from hf_ssn.modeling.verdicts import Score

DIALOGUES_PER_BATCH = 32
TRIPLE_SAMPLES = 8
WINDOW_TURNS = 40
MAX_DIALOGUES = 1000
MAX_PLANTED_TURNS = 3000
COSINE_TOKENS = 128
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
def order_metrics(scorer: Scorer, dialogues: list[list[str]]) -> tuple[int, dict[str, Estimate]]:
    """The number of balanced triples under strict sampling, and the accuracy on them, if there are any.

    `order_accuracy` has every turn as the reply. `order_accuracy_whole_pairs` has only every second one, which is
    the paper's setting: the dialogue is cut into whole (Q, A) pairs from its start, and A is the reply.
    """
    dialogues = cut(dialogues, WINDOW_TURNS, shortest=FIRST_ORDERED_TURN + 1)[:MAX_DIALOGUES]
    if not dialogues:
        return 0, {}
    model, rows = scorer.model, []
    for start in tqdm(range(0, len(dialogues), DIALOGUES_PER_BATCH), desc="Judging order", leave=False):
        batch = dialogues[start : start + DIALOGUES_PER_BATCH]
        seeds = range(start, start + len(batch))
        dialogue_index, triples, labels = order_triples(
            batch, "strict", model.config.context_window, TRIPLE_SAMPLES, seeds
        )
        logits = model(**to_device(model.encode(scorer.tokenizer, batch, dialogue_index, triples), model.device)).logits
        rows.append(torch.stack([(logits.cpu() > 0) == labels, start + dialogue_index, triples[:, 0, 1] % 2]))
    hits, sources, whole = torch.cat(rows, dim=1).numpy()
    return len(hits), {
        "order_accuracy": mean_by_dialogue(hits, sources),
        "order_accuracy_whole_pairs": mean_by_dialogue(hits[whole == 1], sources[whole == 1]),
    }


def above_shuffle(scorer: Scorer, dialogues: list[list[str]]) -> dict[str, Estimate]:
    """How often a dialogue scores above a shuffle of its texts, in which the speakers keep their places."""
    rng = random.Random(0)
    dialogues = cut(dialogues, WINDOW_TURNS, shortest=FIRST_ORDERED_TURN + 1)[:MAX_DIALOGUES]
    versions = (
        spoken_by(version, speakers_of(texts))
        for texts in dialogues
        for version in (texts, rng.sample(texts, len(texts)))
    )
    scores = [found["score"] for found in scorer.diagnose_chats(versions)]
    wins = [pair[0] > pair[1] for pair in zip(scores[::2], scores[1::2], strict=True) if None not in pair]
    return {"above_shuffle": mean_by_dialogue(wins, range(len(wins)))} if wins else {}


def _planted_metrics(scorer: Scorer, dialogues: list[list[str]]) -> dict[str, Estimate]:
    chats = spread([Chat.of(texts, speakers_of(texts)) for texts in dialogues], MAX_PLANTED_TURNS)
    return search_metrics(scorer.judge_turns, chats) | fault_metrics(scorer.judge_replies, chats) if chats else {}


def scorer_metrics(
    scorer: Scorer,
    dialogues: list[list[str]],
    generic: Sequence[str],
    rated: Sequence[Rated] = (),
    cosine: str | None = None,
) -> dict[str, Any]:
    """The score's metrics, with 95% intervals. Under `parts` are those of each part alone, and of `cosine`."""
    functions: list[ScoreFunction] = [scorer.score_parts]
    if cosine:
        functions.append(cosine_scorer(cosine, scorer.model.device))

    def every_part(exchanges: Sequence[Sequence[str]]) -> dict[str, Sequence[Score]]:
        return {part: values for function in functions for part, values in function(exchanges).items()}

    estimates: Estimates = defaultdict(dict)
    plain: dict[str, Any] = {}
    if dialogues:
        has_triples = isinstance(scorer.model, OrderModel)
        if has_triples:
            plain["triples"], estimates["score"] = order_metrics(scorer, dialogues)
        else:
            estimates["score"] = _planted_metrics(scorer, dialogues)
        estimates["score"] |= above_shuffle(scorer, dialogues)
        contrasts = contrast(every_part, dialogues, generic)
        judged = ~np.isnan(contrasts.values["score"][:, 0])
        plain |= {"replies": int(judged.sum()), "unscored_replies": int((~judged).sum())}
        if judged.any() and has_triples:
            plain["calibration_error"] = round(calibration_error(contrasts, "score"), 4)
        for part, table in contrasts.values.items():
            for kind, wrong in zip(contrasts.kinds[1:], table.T[1:], strict=True):
                if (has := judged & ~np.isnan(wrong)).any():
                    wins = (1 + np.sign(table[has, 0] - wrong[has])) / 2
                    estimates[part][f"true_over_{kind}"] = mean_by_dialogue(wins, contrasts.dialogue_index[has])
    if rated:
        agreements, plain["unscored_ratings"] = rating_metrics(every_part, rated, scorer)
        for part, metrics in agreements.items():
            estimates[part] |= metrics
    estimates.pop("order", None)  # A model that has this part has no other.
    parts = {part: with_intervals(metrics) for part, metrics in estimates.items()}
    return {**plain, **parts.pop("score"), "parts": parts}


def weakness(metrics: dict[str, Any]) -> str | None:
    """A warning, if a scorer's `scorer_metrics` do not show that it has learned anything."""
    name = "true_over_random" if "matching" in metrics.get("parts", {}) else "order_accuracy"
    low, high = metrics.get("intervals", {}).get(name, (1, 1))
    if low > CHANCE_MARGIN:
        return None
    return (
        f"Do not rely on this scorer: on held-out dialogues its {name} is between {low:.2f} and {high:.2f}, where "
        "chance is 0.5. There was too little data, or too little training, to learn from."
    )
