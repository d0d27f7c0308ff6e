"""The `coherence` recipe when it names no encoder: a scorer of the ready one's kind learns from a user's chats."""

import hashlib
import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from random import Random

import torch
from datasets import Dataset, DatasetDict
from peft import PeftModel
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.data_scripts.labels import Labelled, NoLabels, read_labels
from hf_ssn.data_scripts.loading import provenance
from hf_ssn.evaluation.faults import separation, spread
from hf_ssn.evaluation.thresholds import label_separation
from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.language import Language, languages_of
from hf_ssn.modeling.loading import load_encoder, load_model
from hf_ssn.modeling.modeling_causal_ssn import CausalSSN
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.transcripts import Transcriber
from hf_ssn.recipes.holding_out import RatedSettings, training_and_held_out
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import Recipe
from hf_ssn.scoring.scorer import CoherenceScorer
from hf_ssn.training.lesson_batches import Case, cases_of, packed
from hf_ssn.training.lesson_trainer import LessonTrainer, check_backbone, with_adapter
from hf_ssn.training.log_lessons import LoggedChat, log_lessons
from hf_ssn.training.processes import on_main_process
from hf_ssn.training.saving.trainer import trained_on

logger = logging.getLogger(__name__)

FEWEST_DIALOGUES = 50
FEWEST_HELD_OUT = 10
MOST_HELD_OUT_TURNS = 300
MOST_HELD_OUT_LABELLED = 100
ROW_TOKENS = 1000
LABELLED_READINGS = 2
"""How often an epoch reads a labelled chat, each time with new corruptions."""


@dataclass
class BackboneSettings:
    """`backbone` is a causal language model on which to train a new scorer. Without one, the ready scorer adapts."""

    backbone: str | None = None


@dataclass
class LogSettings(RatedSettings):
    """What is learned from.

    Attributes:
        max_tokens: How much of the chats without labels is read, not counting their corruptions.
        label_column: Where the labels are. "auto" looks under the usual names, and "none" leaves them out.
        broken: The labels that mean broken, where their words do not tell.
    """

    max_tokens: int = 100_000
    label_column: str = "auto"
    broken: str | list[str] = field(default_factory=list)


def _labels(run: Run, settings: LogSettings) -> list[Labelled]:
    """A column that nobody named may be about something else, so labels that are unclear then only get a warning."""
    if settings.label_column == "none" or run.find_source is None:
        return []
    column = None if settings.label_column == "auto" else settings.label_column
    broken = [settings.broken] if isinstance(settings.broken, str) else settings.broken
    try:
        labels = read_labels(run.find_source(), column, broken)
    except InputError as error:
        if column or broken:
            raise InputError(str(error).replace("--columns label=", "--label-column ")) from None
        if not isinstance(error, NoLabels):
            logger.warning(f"Training without labels. {error}")
        return []
    logger.info(
        f"{len(labels.dialogues):,} dialogues have labels in {labels.column!r}. `--label-column none` ignores them."
    )
    return labels.dialogues


def _check_same_labels(run: Run, labelled: Sequence[Labelled]) -> None:
    """The run's digest of the data leaves labels out, and a stage that has trained must go on with the same lessons."""
    digest = hashlib.sha256(repr([(own.dialogue["id"], own.whole, own.turns) for own in labelled]).encode()).hexdigest()
    if not run.has_trained:
        on_main_process(lambda: (run.folder / "labels").write_text(digest))
    elif (run.folder / "labels").read_text() != digest:
        raise InputError(
            f"The labels have changed since the run in {run.output_dir} began. Choose another --output-dir."
        )


def _within(labelled: Sequence[Labelled], dialogues: Dataset) -> list[Labelled]:
    ids = set(dialogues["id"])
    return [own for own in labelled if own.dialogue["id"] in ids]


def _untrained(backbone: str | None) -> tuple[CausalSSN, PreTrainedTokenizerBase]:
    if backbone is None:
        return load_model(READY, CausalSSN)
    network, tokenizer = load_encoder(backbone)
    check_backbone(network, tokenizer)
    return CausalSSN.from_backbone(network), tokenizer


def _rows(
    transcriber: Transcriber, dialogues: Dataset, labelled: Sequence[Labelled], max_tokens: int, seed: int
) -> list[list[Case]]:
    """All the labelled chats, and a sample of the others."""
    rng, chats, tokens = Random(seed), list(map(LoggedChat.labelled, labelled)) * LABELLED_READINGS, 0
    taken = {own.dialogue["id"] for own in labelled}
    for row in rng.sample(range(len(dialogues)), len(dialogues)):
        if tokens >= max_tokens:
            break
        if (dialogue := dialogues[row])["id"] not in taken:
            chats.append(chat := LoggedChat.unlabelled(dialogue))
            tokens += sum(len(turn.ids) for turn in transcriber.turns(chat.utterances))
    rng.shuffle(chats)
    logger.info(f"The ready scorer reads {len(chats):,} dialogues first.")
    lessons = log_lessons(CoherenceScorer(bf16=True), chats, rng)
    return list(packed((cases_of(transcriber, own) for own in lessons), ROW_TOKENS))


def _compared(scorers: Sequence[Scorer], chats: list[Chat], labelled: Sequence[Labelled]) -> tuple[str, list[float]]:
    """How often each scorer puts what is sound above what is broken: by the user's labels, if they are enough."""
    by_labels = [label_separation(scorer, labelled[:MOST_HELD_OUT_LABELLED]) for scorer in scorers]
    if None not in by_labels:
        return "labelled", by_labels  # type: ignore[return-value]
    return "planted", [separation(scorer.judge_replies, chats) for scorer in scorers]


def _chosen(
    run: Run, adapter: Path, training: Dataset, chats: list[Chat], labelled: Sequence[Labelled]
) -> tuple[CausalSSN, PreTrainedTokenizerBase]:
    """Merge the adapter in. An adaptation that does not gain on the held-out chats gives way to the ready scorer."""
    backbone, ready = BackboneSettings(**run.settings["start"]).backbone, CoherenceScorer(bf16=True)
    model, tokenizer = _untrained(backbone)
    model = PeftModel.from_pretrained(model, adapter).merge_and_unload().eval()
    model.config.provenance = trained_on(provenance(training), ready.model.config.provenance)
    trained = Scorer(deepcopy(model).to(ready.model.device), tokenizer)
    if ready.model.dtype == torch.bfloat16:
        trained.model.round_to_bfloat16()
    faults, figures = _compared([ready, trained], chats, labelled)
    before, after = (round(figure, 4) for figure in figures)
    kept = after > before or backbone is not None
    logger.info(
        f"On held-out dialogues, a sound turn scores above one with a {faults} fault {before:.1%} of the time with "
        f"the ready scorer, and {after:.1%} after training. The result is the {'trained' if kept else 'ready'} scorer."
    )
    if not kept:
        model, tokenizer = load_model(READY)
    model.config.provenance["adaptation"] = {"kept": kept, "before": before, "after": after}
    return model, tokenizer


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    settings, backbone = LogSettings(**run.settings["data"]), BackboneSettings(**run.settings["start"]).backbone
    if (count := sum(len(texts) > 1 for split in data.values() for texts in split["utterances"])) < FEWEST_DIALOGUES:
        raise InputError(
            f"Too little data to adapt to: {count} dialogues have a reply, and it takes {FEWEST_DIALOGUES}. "
            "`hf-ssn score SOURCE` needs no training."
        )
    training, held_out = training_and_held_out(data, settings, FEWEST_HELD_OUT)
    chats = spread([LoggedChat.unlabelled(dialogue).chat for dialogue in held_out], MOST_HELD_OUT_TURNS)
    if len(held_out) < FEWEST_HELD_OUT // 2 or not chats or not len(training):
        raise InputError("Too little data to adapt to: most of the dialogues are copies of others, or of one group.")
    languages = list(chain.from_iterable(languages_of(own.utterances, [True] * len(own)) for own in chats))
    if languages.count(Language.FOREIGN) > len(languages) / 2:
        raise InputError("The ready scorer reads English, and these chats are not. Pass a multilingual --encoder.")
    labelled = _labels(run, settings)
    if backbone:
        run.check_apart(backbone)
        _untrained(backbone)  # So that a wrong one is refused before the run is opened.

    def joint() -> LessonTrainer:
        args, (model, tokenizer) = run.arguments("joint"), _untrained(backbone)
        transcriber = Transcriber(tokenizer, model.config)
        tokens = settings.max_tokens
        if args.max_steps > 0:  # The ready scorer would read more than is trained on.
            step_rows = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
            tokens = min(tokens, args.max_steps * step_rows * ROW_TOKENS)
        rows = _rows(transcriber, training, _within(labelled, training), tokens, args.seed)
        is_evaluated = args.eval_strategy != "no"
        checked = _rows(transcriber, held_out, [], 1 + tokens // 10, args.seed) if is_evaluated else None
        return LessonTrainer(with_adapter(model), args, train_dataset=rows, eval_dataset=checked)

    run.open(["ssn"])
    _check_same_labels(run, labelled)
    adapter = run.stage("joint", joint)
    return {"ssn": run.chosen("joint", lambda: _chosen(run, adapter, training, chats, _within(labelled, held_out)))}


ADAPTATION = Recipe(
    name="coherence",
    sections={"start": BackboneSettings, "data": LogSettings, "joint": TrainingArguments},
    train=train,
    outputs=lambda settings: ["ssn"],
    trainers={"joint": LessonTrainer},
    mixed_precision=True,
    form="lessons",
)
