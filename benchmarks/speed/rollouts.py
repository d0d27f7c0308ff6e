"""Time the SSN's reward with rollouts and without: python -m benchmarks.speed.rollouts RUN --data SOURCE

RUN is the output of `hf-ssn train open-domain`. No weight changes, so all sample from the same generator. A step with a
constant reward costs what no reward can save, and so gives the highest possible ratio.
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.timing import Clocks
from hf_ssn.evaluation.tables import table
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.scorer import ScoringModel
from hf_ssn.recipes.open_domain import OPEN_DOMAIN, RewardSettings
from hf_ssn.recipes.settings import SIZES, defaults
from hf_ssn.training.gan.updates import generator_update, reward_update


def markdown(seconds: dict[str, float], batch_size: int) -> str:
    """`seconds` has each reward's `generator_step`, and if the reward learns, its `reward_step`."""
    searching, predicting = seconds["rollouts_generator_step"], seconds["value_generator_step"]
    compared = {
        "The generator's step": (searching, predicting),
        "A cycle, with the SSN's update": (
            searching + seconds["rollouts_reward_step"],
            predicting + seconds["value_reward_step"],
        ),
        "The generator's step, against one with a constant reward": (searching, seconds["constant_generator_step"]),
    }
    rows = [[name, f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.1f}"] for name, (slow, fast) in compared.items()]
    header = ["Work", f"{RewardSettings.rollouts} rollouts", "No rollouts", "Ratio"]
    return table(f"Seconds for {batch_size} replies", header, rows)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--cycles", type=int, default=12)
    args, recorder = recording.parse(parser, "speed.rollouts", words)
    generator, tokenizer = load_model(args.run / "generator", hf_ssn.ActGenerator)
    scorer = hf_ssn.SSNReward(*load_model(args.run / "ssn", ScoringModel))
    rewards = {
        "rollouts": hf_ssn.RolloutReward(scorer, RewardSettings.rollouts),
        "value": hf_ssn.ValueReward(scorer, generator),
        "constant": hf_ssn.ConstantReward(),
    }
    settings: dict[str, Any] = defaults(OPEN_DOMAIN, SIZES[0])["adversarial"] | {
        "learning_rate": 0,
        "discriminator_learning_rate": 0,
    }
    common = {"processing_class": tokenizer, "train_dataset": hf_ssn.load_dialogues(args.data)["train"]}
    with tempfile.TemporaryDirectory() as folder:
        arguments = hf_ssn.DialogueGANArguments(folder, **settings)
        trainers = {
            name: hf_ssn.DialogueGANTrainer(generator, arguments, reward=reward, **common)
            for name, reward in rewards.items()
        }

    clocks = Clocks()
    for cycle, batch in enumerate(islice(trainers["value"].get_train_dataloader(), 1 + args.cycles)):
        for name, trainer in trainers.items():
            updates = {"generator_step": generator_update}
            if rewards[name].learns:
                updates["reward_step"] = reward_update
            for phase, update in updates.items():
                with clocks.timing(f"{name}_{phase}" if cycle else "warm_up"):
                    trainer.model.train()(update, batch).backward()
                    trainer.create_optimizer().step()
                    trainer.model.zero_grad()

    text = markdown({name: clocks[name] for name in clocks.seconds}, arguments.per_device_train_batch_size)
    print(text)
    recorder.write(text)


if __name__ == "__main__":
    main()
