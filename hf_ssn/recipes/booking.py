"""A booking agent's run: training that resumes, its learning curve, and sample dialogues."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch
from tqdm.auto import tqdm

from hf_ssn.booking.agent import Agent
from hf_ssn.booking.curves import plot_curves, read_curve, write_curve
from hf_ssn.booking.data.schema import BookingData
from hf_ssn.booking.dialogue import Dialogue, Domain
from hf_ssn.booking.gradient_agent import new_agent
from hf_ssn.booking.playing import Policy, exploring, greedy, metrics, play, rule_policy
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.world_error import world_error
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.modeling.errors import InputError
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import Recipe, Settings, apply
from hf_ssn.recipes.unused import Unused, refuse_unused
from hf_ssn.training.saving.checkpoints import check_state

logger = logging.getLogger(__name__)

LOW_ACCEPTANCE = 0.02
SAMPLES = 10
FILES = ("curve.csv", "curve.png", "dialogues.txt")


def _evaluation(domain: Domain, settings: BookingSettings, policy: Policy) -> list[Dialogue]:
    """With random numbers of its own, so that training is the same however often it is evaluated."""
    return play(domain, settings.eval_dialogues, policy, Random(f"evaluation {settings.seed}"))


def _warn_of_unmatched_goals(domain: Domain) -> None:
    unmatched = [n for n, goal in enumerate(domain.goals) if not domain.knowledge_base.matches(goal.constraints)]
    if unmatched:
        logger.warning(
            f"{len(unmatched)} of the {len(domain.goals)} goals match no row, so they always fail. The first is goal "
            f"{unmatched[0]}: {dict(domain.goals[unmatched[0]].constraints)}. Values may differ in letter case only."
        )


def _summary(logs: list[dict[str, Any]]) -> dict[str, float]:
    """Of the epochs since the last evaluation."""
    values = {name: [log[name] for log in logs if log[name] is not None] for name in logs[0]}
    means = {name: round(fmean(own), 4) for name, own in values.items() if own}
    return means | ({"acceptance": round(means["admitted"] / means["simulated"], 4)} if means.get("simulated") else {})


def _learn(run: Run, agent: Agent) -> list[dict[str, Any]]:
    """Train for the epochs that are left, with a checkpoint at each evaluation. Returns the learning curve."""
    settings, checkpoint = agent.settings, run.folder / "epochs/checkpoint.pt"
    curve, logs, warned = [], [], False
    if checkpoint.exists():
        check_state(checkpoint)
        saved = torch.load(checkpoint, weights_only=True)
        agent.load_state_dict(saved["agent"])
        curve = saved["curve"]
    else:
        agent.warm_start()
    left = range(agent.epoch + 1, settings.epochs + 1)
    for epoch in (progress := tqdm(left, settings.agent, settings.epochs, initial=agent.epoch, unit="epoch")):
        logs.append(agent.train_epoch())
        if epoch % settings.eval_every and epoch < settings.epochs:
            continue
        found = metrics(_evaluation(agent.domain, settings, greedy(agent.network)))
        point, logs = {"epoch": epoch, **found, "real_transitions": agent.real_transitions, **_summary(logs)}, []
        if settings.plans:
            rng = Random(f"world {settings.seed}")
            point |= world_error(agent.simulator, exploring(greedy(agent.network), settings.exploration, rng), rng)
        curve.append(point)
        progress.set_postfix({name: point[name] for name in ("success", "acceptance") if name in point})
        if point.get("acceptance", 1) < LOW_ACCEPTANCE and not warned:
            warned = True
            logger.warning(
                f"By epoch {epoch} the gate admits only {point['acceptance']:.1%} of simulated experience, so the "
                "agent is close to DQN. `--gate best` keeps the best-scored share instead."
            )
        with whole_or_nothing(checkpoint) as partial, partial.open("wb") as file:
            torch.save({"agent": agent.state_dict(), "curve": curve}, file)
        write_curve(curve, run.folder / "curve.csv")
    return curve


def _plot(curve: list[dict[str, Any]], agent: str, path: Path) -> None:
    try:
        plot_curves({"Movie-ticket booking": {agent: [curve]}}, path)
    except InputError as error:
        logger.warning(f"The curve is not plotted. {error}")


def train(run: Run, data: BookingData) -> dict[str, Any]:
    settings = BookingSettings(**run.settings["booking"])
    domain = Domain(data, settings.history)
    _warn_of_unmatched_goals(domain)
    agent = None if settings.agent == "rule" else new_agent(domain, settings)
    models = agent.models() if agent else {}
    run.open(outputs := [*models, *FILES])
    curve = _learn(run, agent) if agent else []
    dialogues = _evaluation(domain, settings, greedy(agent.network) if agent else rule_policy)
    curve = curve or [{"epoch": 0, **metrics(dialogues)}]
    write_curve(curve, run.folder / "curve.csv")
    _plot(curve, settings.agent, run.folder / "curve.png")
    samples = "\n\n".join(dialogue.transcript() for dialogue in dialogues[:SAMPLES])
    (run.folder / "dialogues.txt").write_text(f"{samples}\n", encoding="utf-8", errors="replace")
    for name, (model, *tokenizer) in models.items():
        model.config.provenance = {"source": f"the {settings.agent} agent's dialogues with a simulated user"}
        model.config.provenance["training"] = {"seed": settings.seed}
        model.config.provenance |= {"results": curve[-1]} if name == "policy" else {}
        for part in (model, *tokenizer):
            part.save_pretrained(run.folder / name)
    run.finish(run.deliver({name: run.folder / name for name in outputs if (run.folder / name).exists()}))
    return outcome(run)


def outcome(run: Run) -> dict[str, Any]:
    """Of a finished run: the folder of each model, and the last point of the curve."""
    folders = {name: str(folder) for name, folder in run.results().items() if name not in FILES}
    return folders | read_curve(run.folder / "curve.csv")[-1]


def unused(settings: Settings) -> Unused:
    return {f"booking.{name}": reason for name, reason in BookingSettings(**settings["booking"]).unused().items()}


BOOKING = Recipe(name="booking", sections={"booking": BookingSettings}, train=train, unused=unused)


def prepare(data: BookingData, output_dir: Path, changes: Mapping[str, Any], overwrite: bool) -> Run:
    given: Settings = {"booking": {}}
    made = apply(given, BOOKING.sections, changes)
    content = [data.rows, list(map(asdict, data.goals)), list(data.templates.values())]
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    run = Run(BOOKING, {"booking": BookingSettings.of(**given["booking"]).recorded()}, digest, output_dir, overwrite)
    refuse_unused(made, run.unused)
    return run
