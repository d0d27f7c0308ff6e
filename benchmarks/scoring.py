"""Turns a second that a trained SSN scores, as in `hf-ssn score`: python benchmarks/scoring.py SSN --data SOURCE"""

import argparse
import json

from timing import Clocks

import hf_ssn
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.scorer import Scorer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="SSN")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    args = parser.parse_args()
    dialogues, clocks = hf_ssn.load_dialogues(args.data)["test"]["utterances"][:], Clocks()
    model, tokenizer = on_best_device(*load_model(args.model, hf_ssn.SSNModel))
    with clocks.timing("all"):
        turns = sum(map(len, Scorer(model, tokenizer).stream(dialogues)))
    print(json.dumps({"turns": turns, "turns_a_second": round(turns / clocks["all"])}))


if __name__ == "__main__":
    main()
