"""Trying a stage's arguments before anything trains, as `Trainer` would find some faults only when it gets there."""

from torch import nn
from transformers import Trainer, TrainingArguments, get_scheduler
from transformers.integrations import get_reporting_integration_callbacks

from hf_ssn.modeling.errors import InputError, first_line
from hf_ssn.training.unusable import check_optimizer_settings


def try_arguments(args: TrainingArguments) -> None:
    for name in ("weight_decay", "max_grad_norm", "seed", "data_seed"):
        if not 0 <= (value := getattr(args, name) or 0) < 2**32:
            raise InputError(f"{name} must be at least 0 and below 2**32, not {value}.")
    if args.metric_for_best_model not in (None, "loss", "eval_loss"):
        raise InputError(f"A stage's evaluation gives its loss alone, and no {args.metric_for_best_model}.")
    if args.save_strategy == "best" and not args.metric_for_best_model:
        raise InputError("save_strategy best needs --metric-for-best-model loss.")
    get_reporting_integration_callbacks(args.report_to)
    if args.optim_target_modules:  # Those optimisers are made from the model's own layers.
        return
    model = nn.Linear(1, 1)
    try:
        kind, options = Trainer.get_optimizer_cls_and_kwargs(args, model)
        check_optimizer_settings(args, kind, options)
        optimizer = kind(options.pop("model", None) or model.parameters(), **options)
        get_scheduler(args.lr_scheduler_type, optimizer, 0, 1, args.lr_scheduler_kwargs)
    except TypeError as error:
        raise InputError(f"The optimiser or its schedule does not take these settings: {first_line(error)}.") from None
