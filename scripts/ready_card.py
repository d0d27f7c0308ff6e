"""The ready scorer's card, and what the cards of scorers adapted from it say of its data."""

from typing import Any

from transformers import PreTrainedConfig

from hf_ssn.evaluation.tables import table
from scripts.open_corpora import CORPORA
from scripts.rated_chats import CREDITS

LICENCE = "CC BY-SA 4.0"


def provenance(dialogues: int) -> dict[str, Any]:
    credits = [source.credit for source in CORPORA.values() if source.dialogues]
    credits += [credit for credit, _, _ in CREDITS.values()]
    return {
        "dialogues": dialogues,
        "source": "; ".join(dict.fromkeys(credits)),
        "licence": f"{LICENCE} for Schema-Guided Dialogue and MathDial, and CC BY, MIT, BSD or Apache for the rest",
        "licence_id": LICENCE.lower().replace(" ", "-"),
    }


def _corpora(title: str, rows: dict[str, tuple[str, str, str]]) -> str:
    cells = [
        [
            f"`{name}`",
            credit,
            f"[{repository}](https://github.com/{repository})" if repository else "`scripts/`",
            licence,
        ]
        for name, (credit, repository, licence) in rows.items()
    ]
    return table(title, ["File", "Corpus", "From", "Licence"], cells)


def card(config: PreTrainedConfig, agreement: dict[str, float]) -> str:
    trained = {name: source[1:4] for name, source in CORPORA.items() if source.dialogues}
    left_out = {name: source[1:4] for name, source in CORPORA.items() if not source.dialogues}
    return f"""---
library_name: transformers
language: en
license: {config.provenance["licence_id"]}
base_model: {config.backbone["name"]}
tags: [hf-ssn, dialogue, {config.model_type}]
---

# The ready scorer

{config.card.summary} {config.card.limits}

`hf_ssn.CoherenceScorer()` loads it. `adapter.safetensors` has its heads, and its changes to the top layers of
`{config.backbone["name"]}` (Apache-2.0) at revision `{config.backbone["revision"]}`. The weights are
shared under {LICENCE}, as two of their corpora are.

The score weighs {len(config.score_weights)} signs, and those weights are fitted to DBDC3. Cross-validated by chat, its
Spearman correlation with the raters is {agreement["spearman"]:.3f}, and most raters call
{agreement["worst_tenth"]:.0%} of the lowest tenth of turns broken.
The repository's `benchmarks/results/ready_scorer.md` has the other figures.

## Rebuilding

```text
python -m scripts.build_scorer --chats DIR --rated DIR --work-dir DIR
```

Each corpus below is a `FILE.jsonl.gz` with a line of `{{"id", "messages": [{{"role", "content"}}]}}` for each dialogue.
`everyday` is in the repository.
Dialogues that share turns have one `group`. A rated chat has a `rating`, or on its messages the share of raters who
found no breakdown as `label`, and their `majority`, which is "X" for a breakdown.

## Data

It learned from {config.provenance["dialogues"]:,} dialogues, with no labels. Several corpora hold a
language model's output, as the table says. The phrases that training plants in them are model-written.

{_corpora("Trained on", trained)}
{_corpora("Rated by people: the first to fit the last weights, and the others to choose how turns add up", CREDITS)}
{_corpora("Left out whole, to measure on", left_out)}"""
