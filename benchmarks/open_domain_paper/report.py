"""The tables, as Markdown."""

import random
from typing import Any

from report_text import escaped, figure, table

from open_domain_paper.measures import DECODINGS, Bench

PEOPLE, RANDOM = "People", "People, in random contexts"
BASELINE, CONTROL = "Likelihood baseline", "Likelihood control"
NO_ROLLOUTS, PRETRAINED = "SSN, no rollouts", "Pretrained SSN, no rollouts"
WITH_CONTEXT = "SSN, no rollouts, context gain"
PUBLISHED_SUCCESS = {"REGS": ".094 .087 .041", "AEL": ".146 .128 .093", "SSN": ".203 .185 .162"}
PUBLISHED_DISTINCT = {"REGS": ".0217 .0695", "AEL": ".0311 .0948", "SSN": ".0393 .1126"}
SAMPLES = 8

Results = dict[str, dict[str, Any]]


def _decoding_tables(bench: Bench, results: Results, decoding: str) -> list[str]:
    rows = {name: result[decoding] for name, result in results.items()}
    success = [
        [name, *(figure(row, judge) for judge in bench.judges), PUBLISHED_SUCCESS.get(name, "")]
        for name, row in rows.items()
    ]
    variety = [
        [
            *(name, figure(row, "distinct_1", 4), figure(row, "distinct_2", 4), PUBLISHED_DISTINCT.get(name, "")),
            *(figure(row, key) for scorer in bench.scorers for key in (scorer, f"{scorer}_gain")),
            *(figure(row, "bleu", 4), figure(row, "words", 1)),
        ]
        for name, row in rows.items()
    ]
    shown = [name for name in rows if name not in (RANDOM, BASELINE)]
    samples = [
        [escaped(bench.prompts[row].context[-1]), *(escaped(rows[name]["replies"][row]) for name in shown)]
        for row in random.Random(0).sample(range(len(bench.prompts)), min(SAMPLES, len(bench.prompts)))
    ]
    scores = [title for name in bench.scorers for title in (f"{name.capitalize()} score", "Over the control")]
    return [
        table(
            f"Table 2: the share of {decoding} replies that each discriminator takes for human",
            ["Replies", *(f"D-{judge}" for judge in bench.judges), "Published"],
            success,
        ),
        table(
            f"Table 3: {decoding} replies",
            ["Replies", "Distinct-1", "Distinct-2", "Published", *scores, "BLEU", "Words"],
            variety,
        ),
        table(f"Some {decoding} replies", ["Last utterance", *shown], samples),
    ]


def markdown(bench: Bench, results: Results) -> str:
    perplexities = [[name, figure(row, "perplexity", 1)] for name, row in results.items() if "perplexity" in row]
    return "\n".join(
        [
            f"# {len(bench.prompts):,} contexts of three or more utterances\n",
            table("Perplexity", ["Generator", "Perplexity"], perplexities),
            *(text for decoding in DECODINGS for text in _decoding_tables(bench, results, decoding)),
        ]
    )
