"""What `hf-ssn evaluate` measures for each kind of model."""

from itertools import chain
from statistics import fmean
from typing import Any

from datasets import Dataset, DatasetDict
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.data_scripts.acts import keeping_acts
from hf_ssn.data_scripts.corruptions.generic import generic_replies
from hf_ssn.data_scripts.examples import ActExamples, turns_of
from hf_ssn.data_scripts.schema import act_names, all_utterances, column, named_acts, without_blank_turns
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.evaluation.generators import NothingToMeasure, example_batches, generator_metrics
from hf_ssn.evaluation.judge import act_accuracy
from hf_ssn.evaluation.scorers import scorer_metrics
from hf_ssn.modeling.causal import is_causal
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.modeling_tagger import ActTagger
from hf_ssn.modeling.scorer import Scorer, ScoringModel
from hf_ssn.modeling.speakers import spoken_by


def report(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    data: DatasetDict,
    split: str,
    keep_copies: bool = False,
    **scoring: Any,
) -> dict[str, Any]:
    """Measure a model on the dialogues of a held-out split, by default those with no copy in the training split.

    `scoring` are the options of `scorer_metrics`.
    """
    data = DatasetDict({name: without_blank_turns(data[name]) for name in ("train", split)})
    known = [act for act in act_names(data["train"]) if act in getattr(model.config, "acts", ())]
    if known and not isinstance(model, ActTagger):  # The others were too rare to learn, or are another side's.
        speaker = getattr(model.config, "speaker", None)
        data = DatasetDict({name: keeping_acts(own, known, speaker) for name, own in data.items()})
    fresh = without_copies(data[split], data["train"])
    dialogues = data[split] if keep_copies else fresh
    if not any(len(utterances) > 1 for utterances in dialogues["utterances"][:]):
        raise NothingToMeasure(
            f"The {split} split has no dialogue with a reply, apart from copies of training dialogues."
        )
    model.eval()
    if isinstance(model, ScoringModel):
        generic = generic_replies(all_utterances(data["train"]))
        chats = list(map(spoken_by, dialogues["utterances"], dialogues["speakers"]))
        metrics = scorer_metrics(Scorer(model, tokenizer), chats, generic, **scoring)
    elif isinstance(model, Generator) or is_causal(model.config):
        metrics = generator_metrics(model, tokenizer, dialogues, data["train"])
    elif isinstance(model, ActTagger):
        metrics = tagger_metrics(model, tokenizer, dialogues)
    else:
        metrics = discriminator_metrics(model, tokenizer, dialogues)
    return {
        "split": split,
        "dialogues": len(dialogues),
        "copies_kept" if keep_copies else "copies_left_out": len(data[split]) - len(fresh),
        **metrics,
    }


def discriminator_metrics(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset
) -> dict[str, Any]:
    """How often people's replies are taken for human, and how often the act head, if any, names their act."""
    acts: list[str | None] = []
    found: list[str] = []
    accepted: list[bool] = []
    for prompts, texts in example_batches(ActExamples(dialogues, model.config.context_window)):
        output = model.discriminate(tokenizer, list(zip(prompts, texts, strict=True)))
        accepted += (output.logits > 0).tolist()
        if getattr(model.config, "acts", None):
            found += [model.config.acts[label] for label in output.act_logits.argmax(dim=1).tolist()]
            acts += [prompt.act for prompt in prompts]
    return {"replies": len(accepted), "taken_for_human": fmean(accepted), **act_accuracy(acts, found)}


def tagger_metrics(model: ActTagger, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset) -> dict[str, Any]:
    """How often the tagger names the act, of every utterance that has one."""
    window = model.config.context_window
    turns = [turn for row in dialogues for turn in turns_of(row["utterances"], row["speakers"], window)]
    found = [model.config.acts[label] for label in model.act_probabilities(tokenizer, turns).argmax(dim=1).tolist()]
    gold = named_acts(list(chain.from_iterable(column(dialogues, "acts"))), act_names(dialogues))
    return {"utterances": len(turns), **act_accuracy(gold, found)}
