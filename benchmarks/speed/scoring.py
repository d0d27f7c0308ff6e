"""Turns a second that a model scores, as in `hf-ssn score`: python -m benchmarks.speed.scoring MODEL --data SOURCE"""

import argparse
import json

import hf_ssn
from benchmarks import recording
from benchmarks.report_text import table
from benchmarks.speed.parts.timing import Clocks


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    args, recorder = recording.parse(parser, "speed.scoring", words)
    chats = hf_ssn.load_dialogues(args.data)["test"].to_list()
    scorer = hf_ssn.CoherenceScorer(args.model)
    clocks = Clocks()
    with clocks.timing("all"):
        turns = sum(map(len, scorer.score_chats(chats)))
    rate = round(turns / clocks["all"])
    print(json.dumps({"turns": turns, "turns_a_second": rate}))
    text = table("The test split", ["Turns", "Turns a second"], [[f"{turns:,}", f"{rate:,}"]])
    recorder.write(text, subject=type(scorer.model).__name__)


if __name__ == "__main__":
    main()
