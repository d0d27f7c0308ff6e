"""`hf-ssn tag`: dialogues with the acts that a tagger finds."""

import json
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tqdm.auto import tqdm

from hf_ssn.data_scripts.examples import turns_of
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import Dialogue, trace_of
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.messages import is_blank
from hf_ssn.modeling.modeling_tagger import ActTagger

DIALOGUES_PER_BATCH = 64


def _tagged(dialogue: Dialogue, predicted: list[str]) -> dict[str, Any]:
    """A dialogue's line. `turn_acts` counts the turns as the user's own record counts them."""
    given, trace = dialogue["acts"], trace_of(dialogue)
    acts = [
        own or (None if is_blank(text) else act)
        for own, text, act in zip(given, dialogue["utterances"], predicted, strict=True)
    ]
    origin = "model-labelled" if not any(given) else "source" if acts == given else "partly model-labelled"
    kept = {key: value for key, value in dialogue.items() if key != "trace"}
    return kept | {"acts": acts, "acts_from": origin, "turn_acts": trace.spread(acts), **trace.reported()}


def tag(args: Namespace) -> Iterator[str]:
    builder = find_builder(args.source, args.columns, format=args.format)
    dialogues = iter(tqdm(builder.stream(), desc="Tagging", unit=" dialogues", leave=False))
    model, tokenizer = on_best_device(*load_model(args.model, ActTagger))
    window = model.config.context_window
    while batch := list(islice(dialogues, DIALOGUES_PER_BATCH)):
        turns = [turn for row in batch for turn in turns_of(row["utterances"], row["speakers"], window)]
        labels = iter(model.act_probabilities(tokenizer, turns).argmax(dim=1).tolist())
        for row in batch:
            predicted = [model.config.acts[label] for label in islice(labels, len(row["utterances"]))]
            yield json.dumps(_tagged(row, predicted), ensure_ascii=False)
