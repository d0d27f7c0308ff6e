"""The `coherence` recipe when it names no encoder: the ready scorer adapts to a user's chats, if it gains by that."""

import logging
from pathlib import Path

from datasets import DatasetDict
from transformers import TrainingArguments

from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.evaluation.faults import separation, spread
from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.language import Language, languages_of
from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes.holding_out import RatedSettings, training_and_held_out
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import Recipe
from hf_ssn.scoring.scorer import CoherenceScorer
from hf_ssn.training.link_trainer import LinkTrainer
from hf_ssn.training.processes import on_main_process

logger = logging.getLogger(__name__)

FEWEST_DIALOGUES = 50
FEWEST_HELD_OUT = 10
MOST_HELD_OUT_TURNS = 1500


def _keep_if_better(adapted: Path, chats: list[Chat], result: Path) -> None:
    scorers = CoherenceScorer(), CoherenceScorer(adapted)
    before, after = (round(separation(scorer.judge_replies, chats), 4) for scorer in scorers)
    kept = after > before
    logger.info(
        f"On {len(chats):,} held-out dialogues, a true turn scores above a faulty one {before:.1%} of the time with "
        f"the ready scorer, and {after:.1%} once adapted. The result is the {'adapted' if kept else 'ready'} scorer."
    )
    chosen = scorers[kept]
    chosen.model.config.provenance["adaptation"] = {"kept": kept, "before": before, "after": after}
    for part in (chosen.model, chosen.tokenizer):
        part.save_pretrained(result.with_suffix(".partial"))
    result.with_suffix(".partial").rename(result)


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    if (count := sum(len(texts) > 1 for split in data.values() for texts in split["utterances"])) < FEWEST_DIALOGUES:
        raise InputError(
            f"Too little data to adapt to: {count} dialogues have a reply, and it takes {FEWEST_DIALOGUES}. "
            "`hf-ssn score SOURCE` needs no training."
        )
    training, held_out = training_and_held_out(data, RatedSettings(**run.settings["data"]), FEWEST_HELD_OUT)
    chats = spread(list(map(Chat.of, held_out["utterances"], held_out["speakers"])), MOST_HELD_OUT_TURNS)
    if len(chats) < FEWEST_HELD_OUT // 2 or not len(training):
        raise InputError("Too little data to adapt to: most of the dialogues are copies of others, or of one group.")
    model, tokenizer = load_model(READY)
    languages = [own for chat in chats for own in languages_of(chat.utterances, [True] * len(chat.utterances))]
    if languages.count(Language.FOREIGN) > len(languages) / 2:
        raise InputError("The ready scorer reads English, and these chats are not. Pass a multilingual --encoder.")
    if model.device.type == "cpu":
        model.backbone.set_attn_implementation("eager")  # As in `load_encoder`.

    def joint() -> LinkTrainer:
        splits = {"train_dataset": training, "eval_dataset": held_out}
        return LinkTrainer(model, run.arguments("joint"), processing_class=tokenizer, **splits)

    run.open(["ssn"])
    adapted = run.stage("joint", joint)
    if not (result := adapted.with_name("chosen")).exists():
        on_main_process(lambda: _keep_if_better(adapted, chats, result))
    return {"ssn": result}


ADAPTATION = Recipe(
    name="coherence",
    sections={"data": RatedSettings, "joint": TrainingArguments},
    train=train,
    outputs=lambda settings: ["ssn"],
    trainers={"joint": LinkTrainer},
    mixed_precision=True,
    form="adaptation",
)
