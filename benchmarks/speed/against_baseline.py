"""Time the product beside a competent baseline at the papers' sizes.

python -m benchmarks.speed.against_baseline --data DIR
"""

import argparse
import json
import tempfile
from statistics import fmean
from typing import Any

import torch
from tqdm.auto import trange
from transformers import set_seed

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.contest import Contest
from benchmarks.speed.parts.timing import Clocks
from hf_ssn.evaluation.tables import table
from hf_ssn.recipes.launch import RECIPES
from hf_ssn.recipes.settings import Settings, defaults

WARM_STEPS = 150
ROUNDS = 2
SWITCHBOARD_EXAMPLES = 190_000


def paper_settings() -> Settings:
    return defaults(RECIPES["ssn"], "paper") | defaults(RECIPES["acts"], "paper")


def ratios(clocks: Clocks) -> dict[str, float]:
    textbook = clocks["gan_plain"] - clocks["local_reward_plain"] + clocks["rollouts_textbook"]
    with_rollouts = clocks["gan_shared"] - clocks["local_reward"] + clocks["rollouts"]
    halved = {}
    if "mle_flat_bf16" in clocks.seconds:
        halved["mle_speedup_bf16"] = min(clocks["mle_plain"], clocks["mle_plain_bf16"]) / clocks["mle_flat_bf16"]
    return {
        "mle_speedup": clocks["mle_plain"] / clocks["mle_flat"],
        **halved,
        "mle_peak_fraction": min(clocks["torch_flop"], clocks["own_flop"]) / clocks["mle_flat_flop"],
        "shared_history_speedup": clocks["mle_plain"] / clocks["mle_shared"],
        "gan_vs_plain_local": clocks["gan_plain"] / clocks["gan_shared"],
        "gan_vs_textbook_rollouts": textbook / clocks["gan_shared"],
        "rollout_speedup": clocks["rollouts_plain"] / clocks["rollouts"],
        "ssn_speedup": clocks["ssn_plain"] / clocks["ssn"],
        "ssn_speedup_one_dialogue": clocks["ssn_plain"] / clocks["ssn_one_dialogue"],
        "flat_gan_vs_plain_local": clocks["gan_plain"] / clocks["gan_flat"],
        "flat_gan_vs_textbook_rollouts": textbook / clocks["gan_flat"],
        "gan_vs_own_rollouts": with_rollouts / clocks["gan_shared"],
        "local_reward_vs_own_rollouts": clocks["rollouts"] / clocks["local_reward"],
        "data_share": clocks["mle_shared_data"] / clocks["mle_shared"],
        "reply_latency_ms": 1000 * clocks["one_reply"],
        "score_latency_ms": 1000 * clocks["one_score"],
    }


def measure(contest: Contest, rounds: int, peak_size: int) -> dict[str, Any]:
    contest.likelihood(steps=1)  # Untimed: the optimisers allocate their state.
    contest.adversarial(steps=1)
    contest.scoring(count=1)
    contest.clocks, lengths = Clocks(), []
    for _ in trange(rounds, desc="Rounds", leave=False):
        contest.likelihood(steps=7)
        contest.peak(peak_size)
        contest.adversarial(steps=2)
        lengths.append(contest.rewards())
        contest.scoring(count=10)
        contest.latency(count=15)
    clocks = contest.clocks
    flops = [name for name in clocks.seconds if name.endswith("_flop")]
    return {
        **{name: round(value, 3) for name, value in ratios(clocks).items()},
        "seconds": {name: round(clocks[name], 4) for name in clocks.seconds if name not in flops},
        "gflop_per_second": {name.removesuffix("_flop"): round(1e-9 / clocks[name]) for name in flops},
        "reply_tokens": {name: round(fmean(row[name] for row in lengths), 1) for name in lengths[0]},
        "note": "rollouts_plain and rollouts_textbook are ten times one timed rollout of every token.",
    }


def markdown(results: dict[str, Any]) -> str:
    def rows(figures: dict[str, Any]) -> list[list[str]]:
        return [[f"`{name}`", f"{value:g}"] for name, value in figures.items() if isinstance(value, int | float)]

    tables = [
        table("Ratios and latencies", ["Key", "Value"], rows(results)),
        table("Seconds a step, a batch or a call", ["Work", "Seconds"], rows(results["seconds"])),
        f"{results['note']}\n",
        table("Rates of matrix products", ["Work", "GFLOP/s"], rows(results["gflop_per_second"])),
        table("Mean lengths of the replies", ["Replies", "Tokens"], rows(results["reply_tokens"])),
    ]
    return "\n".join(tables)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR", help="DailyDialog's zips")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args, recorder = recording.parse(parser, "speed.against_baseline", words)
    on_gpu = args.device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device.")

    set_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(hf_ssn.load_dialogues(args.data)["train"], paper_settings(), args.device, folder, WARM_STEPS)
        results = measure(contest, ROUNDS, peak_size=8192 if on_gpu else 2048)
        if on_gpu:
            options = {"bf16": torch.cuda.is_bf16_supported(), "dataloader_num_workers": 4}
            results["gan_epoch_seconds"] = round(contest.gan_epoch(SWITCHBOARD_EXAMPLES, 1024, **options), 1)
    hardware = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"
    results["setting"] = f"{hardware}, torch {torch.__version__}"
    text = markdown(results)
    print(json.dumps(results, indent=2) if args.json else f"{results['setting']}\n\n{text}")
    recorder.write(text, recording.hardware_kind())


if __name__ == "__main__":
    main()
