"""Time the SSN's reward with rollouts and without: python benchmarks/value_speed.py RUN --data SOURCE

RUN is the output of `hf-ssn train open-domain`. No weight changes, so all sample from the same generator. A step with a
constant reward costs what no reward can save, and so gives the highest possible ratio.
"""

import argparse
import json
import tempfile
from itertools import islice
from pathlib import Path

from timing import Clocks

import hf_ssn
from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes.open_domain import OPEN_DOMAIN, RewardSettings
from hf_ssn.recipes.settings import SIZES, defaults


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--cycles", type=int, default=12)
    args = parser.parse_args(words)
    generator, tokenizer = load_model(args.run / "generator", hf_ssn.ActGenerator)
    scorer = hf_ssn.SSNReward(*load_model(args.run / "ssn", hf_ssn.SSNModel))
    rewards = {
        "rollouts": hf_ssn.RolloutReward(scorer, RewardSettings.rollouts),
        "value": hf_ssn.ValueReward(scorer, generator),
        "constant": hf_ssn.ConstantReward(),
    }
    settings = defaults(OPEN_DOMAIN, SIZES[0])["adversarial"] | {"learning_rate": 0, "discriminator_learning_rate": 0}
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
            for phase in ("generator_step", "reward_step")[: 1 + rewards[name].learns]:
                with clocks.timing(f"{name}_{phase}" if cycle else "warm_up"):
                    trainer.model.train()(phase == "generator_step", **batch).backward()
                    trainer.create_optimizer().step()
                    trainer.model.zero_grad()

    results = {f"{name}_seconds": clocks[name] for name in clocks.seconds if name != "warm_up"}
    cycles = {name: clocks[f"{name}_generator_step"] + clocks[f"{name}_reward_step"] for name in ("rollouts", "value")}
    results["generator_step_ratio"] = clocks["rollouts_generator_step"] / clocks["value_generator_step"]
    results["highest_possible_ratio"] = clocks["rollouts_generator_step"] / clocks["constant_generator_step"]
    results["cycle_ratio"] = cycles["rollouts"] / cycles["value"]
    print(json.dumps({name: round(value, 3) for name, value in results.items()}, indent=2))


if __name__ == "__main__":
    main()
