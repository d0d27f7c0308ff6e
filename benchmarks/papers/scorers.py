"""A coherence scorer's evaluation as a table: python -m benchmarks.papers.scorers MODEL --data SOURCE

The rows are the keys that `hf-ssn evaluate` prints. The columns are the score, its parts, and any untrained cosine.
"""

import argparse
from typing import Any

import hf_ssn
from benchmarks import recording
from hf_ssn.data_scripts.corpora.ratings import read_ratings
from hf_ssn.evaluation.held_out import load_as_trained
from hf_ssn.evaluation.reports import report
from hf_ssn.evaluation.tables import escaped, figure, table


def markdown(metrics: dict[str, Any]) -> str:
    columns = {"score": metrics, **metrics["parts"]}
    names = [*metrics["intervals"], "calibration_error"]
    rows = [[escaped(name), *(figure(column, name) for column in columns.values())] for name in names]
    return table(f"{metrics['dialogues']:,} test dialogues with no copy in training", ["Metric", *columns], rows)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--ratings", nargs="+", default=[], metavar="FILE", help="people's ratings to compare with")
    parser.add_argument("--cosine", metavar="ENCODER", help="also measure this encoder's untrained cosine")
    args, recorder = recording.parse(parser, "papers.scorers", words)
    rated = [item for path in args.ratings for item in read_ratings(path)]
    scorer = hf_ssn.CoherenceScorer(args.model)
    # With another seed than that of its training, the model would be tested on dialogues that it has seen.
    data = load_as_trained(args.data, [scorer.model.config])
    text = markdown(report(scorer.model, scorer.tokenizer, data, "test", rated=rated, cosine=args.cosine))
    print(text)
    recorder.write(text, subject=type(scorer.model).__name__)


if __name__ == "__main__":
    main()
