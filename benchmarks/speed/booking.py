"""CPU time of the booking environment and of an epoch, on one thread.

python -m benchmarks.speed.booking --data DIR
"""

import argparse
import json
from time import process_time

import gymnasium
import torch

from benchmarks import recording
from hf_ssn.booking.agent import Agent
from hf_ssn.booking.data.files import load_booking
from hf_ssn.booking.dialogue import Domain
from hf_ssn.booking.playing import RULE
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.evaluation.tables import table

DIALOGUES = 5000


def dialogues_a_second(source: str) -> int:
    """Through Gymnasium, one step at a time, with features and text."""
    env = gymnasium.make("hf_ssn/MovieBooking-v0", data_dir=source)
    start = process_time()
    for number in range(DIALOGUES):
        env.reset(seed=None if number else 0)
        for action in RULE:
            env.step(action)
    return round(DIALOGUES / (process_time() - start))


def seconds_an_epoch(source: str, name: str, epochs: int) -> dict[str, float]:
    agent = Agent(Domain(load_booking(source)), BookingSettings(agent=name))
    clock = []
    agent.warm_start()
    for _ in range(epochs):
        start = process_time()
        agent.train_epoch()
        clock.append(process_time() - start)
    late = clock[epochs * 2 // 3 :]
    return {"mean": round(sum(clock) / epochs, 2), "last_third": round(sum(late) / len(late), 2)}


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR")
    parser.add_argument("--epochs", type=int, default=300, help="the buffers are full from about epoch 200")
    args, recorder = recording.parse(parser, "speed.booking", words)
    torch.set_num_threads(1)
    rate = dialogues_a_second(args.data)
    epochs = {name: seconds_an_epoch(args.data, name, args.epochs) for name in ("d3q", "d3q-ssn")}
    print(
        json.dumps({"rule_dialogues_a_second": rate, **{f"{name}_seconds_an_epoch": epochs[name] for name in epochs}})
    )
    rows = [["Rule-policy dialogues a CPU-second, through Gymnasium", f"{rate:,}", ""]]
    for name, seconds in epochs.items():
        rows.append([f"CPU-seconds a {name.upper()} epoch", f"{seconds['mean']:.2f}", f"{seconds['last_third']:.2f}"])
    recorder.write(table("CPU time", ["Work", "Measured", "In the last third of the epochs"], rows))


if __name__ == "__main__":
    main()
