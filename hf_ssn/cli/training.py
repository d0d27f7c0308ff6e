"""`hf-ssn train`."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from datasets import DatasetDict

from hf_ssn.cli.seeds import each_seed
from hf_ssn.data_scripts.io.columns import parse_columns
from hf_ssn.data_scripts.io.writing import check_outside
from hf_ssn.data_scripts.loading import find_builder, load_dialogues
from hf_ssn.evaluation.generators import NothingToMeasure
from hf_ssn.evaluation.reports import report
from hf_ssn.evaluation.scorers import weakness
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import check_token
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.saving import save_model
from hf_ssn.recipes import launch
from hf_ssn.training.processes import is_main_process
from hf_ssn.training.saving import hub

logger = logging.getLogger(__name__)


def _measure(folder: Path, corpus: DatasetDict) -> dict[str, Any] | None:
    """A model's figures on the validation split, which also go into its config and its card."""
    model, tokenizer = load_model(folder, DialogueModel)
    if "adaptation" in model.config.provenance:
        return None  # Its recipe has measured it on held-out dialogues.
    try:
        metrics = report(*on_best_device(model, tokenizer), corpus, "validation")
    except NothingToMeasure as reason:
        logger.warning(f"Trained, but not measured. {reason}")
        return None
    model.config.provenance["results"] = metrics
    save_model(model, tokenizer, folder)
    return metrics


def train(args: Namespace) -> Iterator[str]:
    if (args.hub_model_id or args.hub_private_repo is not None) and not args.push_to_hub:
        raise InputError("--hub-model-id and --hub-private-repo need --push-to-hub.")
    seeds = args.seeds or ([] if "seed" in args.settings else launch.seeds_of(args.recipe))
    if args.push_to_hub and seeds:
        raise InputError("--push-to-hub uploads one run. Train the seeds, and then push one: --seed N, in DIR/seed-N.")
    if args.push_to_hub:
        check_token()
    check_outside(args.data, args.output_dir)
    printed = each_seed(args, seeds, _one_run) if seeds else _one_run(args)
    if is_main_process():
        yield json.dumps(printed, indent=2, ensure_ascii=False)


def _one_run(args: Namespace) -> dict[str, Any]:
    load = partial(load_dialogues, args.data, columns=args.columns, split_seed=args.split_seed, format=args.format)
    ungrouped = partial(load, columns=parse_columns(args.columns) | {"group": []})
    run, corpus = launch.prepare(
        args.recipe, load, args.output_dir, args.size, args.settings, args.overwrite, load_ungrouped=ungrouped
    )
    run.find_source = partial(find_builder, args.data, args.columns, format=args.format)
    run.places.check_source(args.data, run.recipe.outputs(run.settings))
    repo_id = args.hub_model_id or args.output_dir.resolve().name
    if args.push_to_hub and is_main_process():
        others = run.recipe.outputs(run.settings)[1:]
        repo_id = hub.create_repo(repo_id, args.hub_private_repo, others=others)
    run.reopen_if_unmeasured()
    is_done = run.done and (args.keeps or (args.push_to_hub and not run.overwrite))
    folders = run.results() if is_done else run.recipe.train(run, corpus)
    if not is_main_process():
        return {}

    main_folder = next(iter(folders.values()))
    if run.finished:
        metrics = load_model(main_folder, DialogueModel)[0].config.provenance.get("results")
    else:
        metrics = _measure(main_folder, corpus)
        folders = run.deliver(folders)
    if metrics and (doubt := weakness(metrics)):
        logger.warning(doubt)
    printed: dict[str, object] = {**{name: str(folder) for name, folder in folders.items()}, "validation": metrics}
    if args.push_to_hub:
        try:
            printed["pushed"] = list(hub.upload(folders, repo_id, args.hub_private_repo))
        except InputError as error:
            raise InputError(f"{error} Repeat the command to upload without training again.") from None
    run.finish(folders)
    return printed
