"""The tables, as Markdown."""

import random
from typing import Any

from benchmarks.papers.parts.open_domain.metrics import DECODINGS, Bench
from hf_ssn.evaluation.tables import escaped, figure, table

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
            name,
            figure(row, "distinct_1", 4),
            figure(row, "distinct_2", 4),
            PUBLISHED_DISTINCT.get(name, ""),
            *(figure(row, key) for scorer in bench.scorers for key in (scorer, f"{scorer}_gain")),
            figure(row, "bleu", 4),
            figure(row, "words", 1),
        ]
        for name, row in rows.items()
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
    ]


def samples(bench: Bench, results: Results) -> str:
    """Some replies by each decoding. These tables quote the corpus."""
    shown = [name for name in results if name not in (RANDOM, BASELINE)]
    places = random.Random(0).sample(range(len(bench.prompts)), min(SAMPLES, len(bench.prompts)))
    tables = []
    for decoding in DECODINGS:
        columns = [[prompt.context[-1] for prompt in bench.prompts]]
        columns += [results[name][decoding]["replies"] for name in shown]
        rows = [[escaped(column[place]) for column in columns] for place in places]
        tables.append(table(f"Some {decoding} replies", ["Last utterance", *shown], rows))
    return "\n".join(tables)


def markdown(bench: Bench, results: Results) -> str:
    perplexities = [[name, figure(row, "perplexity", 1)] for name, row in results.items() if "perplexity" in row]
    return "\n".join(
        [
            f"{len(bench.prompts):,} contexts of three or more utterances.\n",
            table("Perplexity", ["Generator", "Perplexity"], perplexities),
            *(text for decoding in DECODINGS for text in _decoding_tables(bench, results, decoding)),
        ]
    )
