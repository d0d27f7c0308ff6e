"""The tables, as Markdown, and the plots."""

import random
from collections import Counter
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from benchmarks.papers.parts.acts.metrics import BEST_OF, Bench
from benchmarks.papers.parts.acts.systems import BASELINE, LOCAL, PEOPLE, RECIPE, SEQGAN, TRADE_OFF, WITH_BLEU
from hf_ssn.evaluation.tables import escaped, figure, table

Results = dict[str, dict[str, Any]]

PUBLISHED_ACTS = {
    "dailydialog": {PEOPLE: ".7735", BASELINE: ".7621", SEQGAN: ".7635", LOCAL: ".7776"},
    "swda": {PEOPLE: ".8255", BASELINE: ".7774", SEQGAN: ".8399", LOCAL: ".8316"},
}
PUBLISHED_BLEU = {
    "dailydialog": {
        BASELINE: ".483 .364 .274 .209",
        SEQGAN: ".488 .369 .278 .214",
        LOCAL: ".490 .373 .283 .219",
    },
    "swda": {BASELINE: ".456 .394 .351 .338", SEQGAN: ".453 .395 .350 .334", LOCAL: ".456 .397 .356 .345"},
}
PUBLISHED_MINUTES = {SEQGAN: "3,750", LOCAL: "24"}
JUDGED = ("CNN judge", "Published", "Balanced judge", "The same, with no repeated trigram")
CONTROL_HEADER = ("Replies", "Accuracy", "Worst act", "Commonest reply", "Distinct-2", "Coherence", "Words")
SAMPLES = 6
PLOTTED_ACTS = 4
PLOTTED_REPLIES = 2000


def control_row(name: str, metrics: dict[str, Any]) -> list[str]:
    worst = f"{min(metrics['act_accuracy_by_act'].values()):.3f}".lstrip("0")
    others = (figure(metrics, key) for key in ("commonest_reply_share", "distinct_2", "coherence"))
    return [name, figure(metrics, "act_accuracy"), worst, *others, figure(metrics, "mean_words", 1)]


def samples(bench: Bench, results: Results) -> str:
    """Tables III to V, which quote the corpus."""
    rng, count = random.Random(0), len(bench.balanced.acts)
    systems = [name for name in (PEOPLE, BASELINE, SEQGAN, LOCAL) if name in results]
    compared = [
        [
            escaped(bench.prompts[row].context[-1]),
            escaped(bench.prompts[row].act or ""),
            *(escaped(results[name]["replies"][row]) for name in systems),
        ]
        for row in rng.sample(range(len(bench.prompts)), SAMPLES)
    ]
    common = [act for act, _ in Counter(p.act for p in bench.prompts if p.act).most_common(PLOTTED_ACTS)]
    replies = results[RECIPE]["sampled"]["replies"]
    by_act = [
        [
            escaped(bench.requests[row].context[-1]),
            *(escaped(replies[row + bench.balanced.acts.index(act)]) for act in common),
        ]
        for row in range(0, SAMPLES * count, count)
    ]
    tables = [
        table("Tables III and IV: greedy replies", ["Last utterance", "Act", *systems], compared),
        table("Table V: the recipe's sampled reply with each act", ["Last utterance", *map(escaped, common)], by_act),
    ]
    return "\n".join(tables)


def markdown(bench: Bench, results: Results, swapped: Results, corpus: str | None) -> str:
    acts, bleu = PUBLISHED_ACTS.get(corpus or "", {}), PUBLISHED_BLEU.get(corpus or "", {})
    forms = list(results[BASELINE]["bleu"])
    tables = [
        table(
            "Table VI: the gold act in greedy replies",
            ["Replies", *JUDGED, "Perplexity", "Distinct-1", "Distinct-2"],
            (
                [
                    name,
                    figure(row, "cnn"),
                    acts.get(name, ""),
                    figure(row, "balanced"),
                    figure(row, "no_repeats"),
                    figure(row, "perplexity", 1),
                    figure(row, "distinct_1"),
                    figure(row, "distinct_2"),
                ]
                for name, row in results.items()
            ),
        ),
        table(
            "Table VII: minutes an epoch",
            ["Method", "Here", "Published, on a Titan Xp"],
            ([name, figure(results[name], "minutes", 1), value] for name, value in PUBLISHED_MINUTES.items()),
        ),
        table(
            "Tables VIII and IX: BLEU-1 to 4",
            ["Replies", *map(str.capitalize, forms), "Published"],
            (
                [
                    name,
                    *(" ".join(f"{x:.3f}".lstrip("0") for x in results[name]["bleu"][form]) for form in forms),
                    bleu.get(name, ""),
                ]
                for name in WITH_BLEU
            ),
        )
        + f"\nThe fixed sentence is: {escaped(bench.floor)}\n",
        table(
            "Each act in turn, sampled, by the balanced judge",
            CONTROL_HEADER,
            (
                control_row(name + suffix, row[key])
                for name, row in results.items()
                for key, suffix in (("sampled", ""), ("best", f", best of {BEST_OF}"))
                if key in row
            ),
        ),
        table(
            "The reward of a swapped word, as a share of replies",
            ["The swapped word's reward", *swapped],
            ([name, *(figure(own, name) for own in swapped.values())] for name in swapped[LOCAL]["intervals"]),
        ),
    ]
    return "\n".join([f"{len(bench.prompts):,} replies in {len(bench.dialogues):,} dialogues.\n", *tables])


def plot_features(bench: Bench, replies: list[str], path: Path) -> None:
    """Figures 6 and 7: the CNN judge's features of the greedy replies, by the act that was asked for."""
    acts = [act for act, _ in Counter(p.act for p in bench.prompts if p.act).most_common(PLOTTED_ACTS)]
    rows = [row for row, prompt in enumerate(bench.prompts) if prompt.act in acts]
    rows = random.Random(0).sample(rows, min(len(rows), PLOTTED_REPLIES))
    features = bench.cnn.features([replies[row] for row in rows]).numpy()
    points = TSNE(perplexity=min(30, len(rows) - 1), random_state=0).fit_transform(features)
    plot = Figure(figsize=(6, 5), layout="tight")
    axes = plot.subplots()
    for act in acts:
        x, y = points[[bench.prompts[row].act == act for row in rows]].T
        axes.scatter(x, y, s=5, label=act)
    axes.legend(markerscale=3)
    axes.set_axis_off()
    plot.savefig(path)


def plot_trade_off(results: Results, path: Path) -> None:
    """Control against perplexity, as the likelihood share varies."""
    names = [name for name in TRADE_OFF if name in results]
    plot = Figure(figsize=(6, 4), layout="tight")
    axes = plot.subplots()
    perplexities = [results[name]["perplexity"] for name in names]
    curves = {
        "The gold act, greedy": [results[name]["balanced"] for name in names],
        "Each act in turn, sampled": [results[name]["sampled"]["act_accuracy"] for name in names],
    }
    for label, values in curves.items():
        axes.plot(perplexities, values, marker="o", label=label)
    for name, point in zip(names, zip(perplexities, values, strict=True), strict=True):
        axes.annotate(f"{TRADE_OFF[name]:g}", point, (4, -12), textcoords="offset points")
    axes.set(xlabel="Perplexity", ylabel="Act accuracy", title="Each point is a likelihood share")
    axes.legend()
    plot.savefig(path)
