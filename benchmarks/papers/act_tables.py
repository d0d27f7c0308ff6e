"""The second paper's tables and figures: python -m benchmarks.papers.act_tables --data SOURCE --output-dir DIR

Every system goes on from the `acts` recipe's likelihood checkpoint, for `--steps`. The recipe itself, and its own
control, take the recipe's steps. The same command resumes. The folder gets the plots, and
`report.md`, which also has sample replies.
"""

import argparse
from functools import partial
from pathlib import Path

import hf_ssn
from benchmarks import recording
from benchmarks.papers.parts.acts import report, systems
from benchmarks.papers.parts.acts.metrics import Bench
from benchmarks.papers.parts.acts.swapped_token import swapped_token_metrics
from benchmarks.papers.parts.resuming import folder_name, measured, train
from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes.settings import SIZES

GRU = {"backbone": "gru"}


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--output-dir", required=True, type=Path, metavar="DIR")
    parser.add_argument("--published", choices=report.PUBLISHED_ACTS, help="show the paper's figures for this corpus")
    parser.add_argument("--start", type=Path, metavar="RUN", help="reuse a run of `train acts --backbone gru`")
    parser.add_argument("--scorer", metavar="SSN", help="also measure the replies' coherence")
    parser.add_argument("--size", choices=SIZES, default=SIZES[0])
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--steps", type=int, default=300)
    args, recorder = recording.parse(parser, "papers.act_tables", words)
    data, folder = hf_ssn.load_dialogues(args.data), args.output_dir
    start = args.start / "training/acts" if args.start else train("acts", data, folder / "start", args.size, GRU)
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(data, args.split, folder, args.scorer)

    results = {
        systems.PEOPLE: bench.of_replies(systems.PEOPLE, bench.people),
        systems.FLOOR: bench.of_replies(systems.FLOOR, [bench.floor] * len(bench.people)),
    }

    def add(name: str, generator: Path, reranker: Path | None = None) -> None:
        saved = folder / folder_name(f"{name} {args.split} {args.scorer or 'unscored'}.json")
        results[name] = measured(saved, partial(bench.of_generator, name, generator, reranker))

    add(systems.BASELINE, start / "likelihood/model")
    for name in systems.SYSTEMS:
        run = folder / folder_name(name)
        minutes = systems.train_system(name, data, start, run, args.size, args.steps)
        add(name, run / "generator")
        results[name]["minutes"] = minutes
    add(systems.RECIPE, start / "adversarial/model/generator", start / "adversarial/model/discriminator")

    runs = {systems.LOCAL: folder / folder_name(systems.LOCAL), systems.RECIPE: start / "adversarial/model"}
    swapped = {
        name: swapped_token_metrics(*load_model(run / "discriminator", hf_ssn.TokenDiscriminator), bench.dialogues)
        for name, run in runs.items()
    }
    text = report.markdown(bench, results, swapped, args.published)
    (folder / "report.md").write_text(f"{text}\n{report.samples(bench, results)}", encoding="utf-8")
    report.plot_features(bench, results[systems.LOCAL]["replies"], folder / "features.png")
    report.plot_trade_off(results, folder / "trade-off.png")
    print(text)
    recorder.write(text)


if __name__ == "__main__":
    main()
