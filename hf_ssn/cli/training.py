"""`hf-ssn train`."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.evaluation.reports import NothingToMeasure, report
from hf_ssn.evaluation.scorers import weakness
from hf_ssn.modeling.auto import MODELS
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.recipes import launch
from hf_ssn.training import hub
from hf_ssn.training.processes import is_main_process

logger = logging.getLogger(__name__)


def train(args: Namespace) -> Iterator[str]:
    """Train a recipe, and measure the result on the validation split."""
    if (args.hub_model_id or args.hub_private_repo) and not args.push_to_hub:
        raise InputError("--hub-model-id and --hub-private-repo need --push-to-hub.")
    if args.push_to_hub:
        hub.check_token()
    load = partial(load_dialogues, args.data, columns=args.columns, split_seed=args.split_seed)
    run, corpus = launch.prepare(args.recipe, load, args.output_dir, args.size, args.settings, args.overwrite)
    if args.push_to_hub and is_main_process():
        repo_id = hub.create_repo(args.hub_model_id or args.output_dir.resolve().name, args.hub_private_repo)
    folders = run.results() if args.push_to_hub and run.done else launch.train(run, corpus)
    if not is_main_process():
        return

    model, tokenizer = load_model(main_folder := next(iter(folders.values())), *MODELS)
    try:
        measures = report(*on_best_device(model, tokenizer), corpus, "validation")
    except NothingToMeasure as reason:
        logger.warning(f"Trained, but not measured. {reason}")
        measures = None
    else:
        model.config.provenance["results"] = measures
        model.save_pretrained(main_folder)
    if measures and (doubt := weakness(measures)):
        logger.warning(doubt)
    printed: dict[str, object] = {**{name: str(folder) for name, folder in folders.items()}, "validation": measures}
    if args.push_to_hub:
        try:
            printed["pushed"] = list(hub.upload(folders, repo_id, args.hub_private_repo))
        except InputError as error:
            raise InputError(f"{error} Repeat the command to upload without training again.") from None
    yield json.dumps(printed, indent=2, ensure_ascii=False)
