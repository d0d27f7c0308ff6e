"""The time for one reply through the pipeline: python -m benchmarks.speed.replying GENERATOR --data SOURCE"""

import argparse
import random
import time

import numpy as np
from transformers import pipeline, set_seed

import hf_ssn
from benchmarks import recording
from hf_ssn.evaluation.generators import examples_for
from hf_ssn.evaluation.tables import table


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", metavar="GENERATOR")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--replies", type=int, default=40)
    args, recorder = recording.parse(parser, "speed.replying", words)
    reply = pipeline("dialogue-reply", args.generator)
    examples, rng, seconds = examples_for(reply.model, hf_ssn.load_dialogues(args.data)["test"]), random.Random(0), []
    set_seed(0)
    for _ in range(1 + args.replies):
        context = examples[rng.randrange(len(examples))].prompt.context
        record = {"context": context, "act": rng.choice(reply.model.config.acts or [None])}
        start = time.perf_counter()
        reply(record)
        seconds.append(time.perf_counter() - start)
    figures = [np.mean(seconds[1:]), *np.quantile(seconds[1:], [0.5, 0.9])]  # The first warms up.
    title = f"Seconds for a reply, one at a time, in {args.replies} whole test contexts"
    print(text := table(title, ["Mean", "Median", "90th percentile"], [[f"{value:.2f}" for value in figures]]))
    recorder.write(text)


if __name__ == "__main__":
    main()
