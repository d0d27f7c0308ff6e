"""Which settings a run would not use, so that a change to one can be refused."""

from collections.abc import Iterable, Mapping
from typing import Any

from transformers import TrainingArguments

from hf_ssn.modeling.errors import InputError
from hf_ssn.recipes.settings import EPOCHS, Change, Sections, Settings, settable_fields
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.processes import process_count
from hf_ssn.training.recomputing import NAMES as CHECKPOINTING
from hf_ssn.training.recomputing import NO_BACKBONE
from hf_ssn.training.unusable import UNUSABLE, is_default

Unused = dict[str, str]
"""For a whole `section` or a `section.key`, why it is not used."""

AS_EVERY_RUN_DOES = {"do_train": True, "do_eval": True, "do_predict": False, "remove_unused_columns": False}
EVALUATION = "eval_delay per_device_eval_batch_size eval_on_start metric_for_best_model greater_is_better"
PREDICTIONS = (
    "prediction_loss_only eval_do_concat_batches eval_use_gather_object eval_accumulation_steps batch_eval_metrics"
)
PROCESSES = (
    "ddp_find_unused_parameters ddp_bucket_cap_mb ddp_broadcast_buffers ddp_static_graph ddp_backend ddp_timeout "
    "log_on_each_node log_level_replica save_on_each_node"
)
TEACHER = "act_contrast lookahead_weight"
WORKERS = "dataloader_persistent_workers dataloader_multiprocessing_context dataloader_in_order"


def keys(section: str, names: str, reason: str) -> Unused:
    """The same reason for each of a section's `names`, which spaces separate."""
    return {f"{section}.{name}": reason for name in names.split()}


def without_a_backbone() -> Unused:
    """Of the generator's stages."""
    return {f"{stage}.{name}": NO_BACKBONE for stage in ("likelihood", "adversarial") for name in CHECKPOINTING}


def of_stage(stage: str, values: Mapping[str, Any], unusable: Mapping[str, str]) -> Unused:
    """The `TrainingArguments` that a stage with these `values` would not use, with those its trainer refuses."""

    def value(name: str) -> Any:
        return values.get(name, getattr(TrainingArguments, name))

    evaluation, optimizer, scheduler = value("eval_strategy"), value("optim"), value("lr_scheduler_type")
    logs_by_steps = value("logging_strategy") == "steps" or (evaluation == "steps" and not value("eval_steps"))
    trackers = value("report_to") or "none"
    rules = [
        (True, "do_train do_eval do_predict", "a run always trains, and then measures the validation split"),
        (True, "remove_unused_columns", "the trainer makes its own rows"),
        (True, "logging_nan_inf_filter", "a loss that is not finite stops training"),
        (True, "bf16_full_eval fp16_full_eval", "a stage is evaluated only while it trains"),
        (True, PREDICTIONS, "a stage's evaluation gives its loss alone"),
        (value("max_steps") > 0, EPOCHS, "max_steps sets the stage's length"),
        (evaluation == "no", EVALUATION, "eval_strategy is no"),
        (evaluation != "steps", "eval_steps", "eval_strategy is not steps"),
        (value("save_strategy") != "steps", "save_steps", "save_strategy is not steps"),
        (value("save_strategy") == "no", "save_total_limit save_only_model", "save_strategy is no"),
        (not logs_by_steps, "logging_steps", "logging_strategy is not steps"),
        (trackers in ("none", ["none"]), "run_name project", "report_to names no tracker"),
        (
            "trackio" not in trackers and "all" not in trackers,
            "trackio_space_id trackio_bucket_id trackio_static_space_id",
            "report_to does not name trackio",
        ),
        (
            optimizer in ("sgd", "adagrad", "rmsprop", "adafactor"),
            "adam_beta1 adam_beta2 adam_epsilon",
            f"optim is {optimizer}",
        ),
        (optimizer in ("adamw_torch", "adamw_torch_fused", "adafactor"), "optim_args", "the optimiser takes none"),
        (not optimizer.startswith(("galore", "apollo")), "optim_target_modules", "it is for GaLore and APOLLO"),
        (scheduler in ("constant", "reduce_lr_on_plateau", "greedy"), "warmup_steps", f"the schedule is {scheduler}"),
        (scheduler in ("constant", "constant_with_warmup"), "lr_scheduler_kwargs", f"the schedule is {scheduler}"),
        (not value("dataloader_num_workers"), WORKERS, "dataloader_num_workers is 0"),
        (process_count() == 1, PROCESSES, "the run has one process"),
    ]
    unused = {f"{stage}.{name}": reason for name, reason in unusable.items()}
    for applies, names, reason in rules:
        unused |= keys(stage, names, reason) if applies else {}
    return unused


def of_adversarial(values: Mapping[str, Any], policy_rewards: str, reward_learns: bool = True) -> Unused:
    """The same for `DialogueGANArguments`. The `policy_rewards` are reward settings that only the generator feels."""
    share, generator_steps, discriminator_steps = (
        values.get(name, getattr(DialogueGANArguments, name))
        for name in ("likelihood_share", "generator_steps", "discriminator_steps")
    )
    unused: Unused = {}
    if share == 1 or not generator_steps:
        reason = "the generator learns by likelihood alone" if generator_steps else "generator_steps is 0"
        unused |= keys("adversarial", f"context_weight random_act_share distillation_weight {TEACHER}", reason)
        unused |= keys("reward", policy_rewards, reason)
    if not generator_steps:
        unused |= keys("adversarial", "learning_rate likelihood_share", "generator_steps is 0")
    if not values.get("distillation_weight"):
        unused |= keys("adversarial", TEACHER, "distillation_weight is 0")
    if not discriminator_steps and not values.get("shared_samples"):
        unused |= keys("adversarial", "discriminator_learning_rate", "discriminator_steps is 0")
    if not reward_learns:
        unused |= keys(
            "adversarial", "discriminator_learning_rate discriminator_steps shared_samples", "the reward does not learn"
        )
    return unused


def why_unused(unused: Unused, section: str, key: str) -> str | None:
    return unused.get(section) or unused.get(f"{section}.{key}")


def used_only(settings: Settings, sections: Sections, unused: Unused) -> Settings:
    """The settings that have an effect. Those that format 1 stored may have keys that their section lacks."""
    used: Settings = {}
    for section, kind in sections.items():
        known = settable_fields(kind)
        used[section] = {
            key: value
            for key, value in settings.get(section, {}).items()
            if key in known and not why_unused(unused, section, key)
        }
    return used


def refuse_unused(changes: Iterable[Change], unused: Unused) -> None:
    """Each change must reach a section that uses it, or else ask for what the run does anyway."""
    for name, key, value, sections in changes:
        reasons = [reason for section in sections if (reason := why_unused(unused, section, key))]
        agrees = (key, value) in AS_EVERY_RUN_DOES.items() or (key in UNUSABLE and is_default(key, value))
        if len(reasons) == len(sections) and not agrees:
            raise InputError(f"This run has no use for {name}: {'; '.join(dict.fromkeys(reasons))}. Leave it out.")
