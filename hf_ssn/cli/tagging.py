"""`hf-ssn tag`: dialogues with the acts that a tagger finds."""

import json
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from tqdm.auto import tqdm

from hf_ssn.data_scripts.examples import turns_of
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.modeling_tagger import ActTagger

DIALOGUES_PER_BATCH = 64


def tag(args: Namespace) -> Iterator[str]:
    dialogues = iter(
        tqdm(find_builder(args.source, args.columns).stream(), desc="Tagging", unit=" dialogues", leave=False)
    )
    model, tokenizer = on_best_device(*load_model(args.model, ActTagger))
    window = model.config.context_window
    while batch := list(islice(dialogues, DIALOGUES_PER_BATCH)):
        turns = [turn for row in batch for turn in turns_of(row["utterances"], row["speakers"], window)]
        labels = iter(model.act_probabilities(tokenizer, turns).argmax(dim=1).tolist())
        for row in batch:
            acts = [given or model.config.acts[label] for given, label in zip(row["acts"], labels, strict=False)]
            origin = "source" if all(row["acts"]) else "partly model-labelled" if any(row["acts"]) else "model-labelled"
            row.pop("trace", None)
            yield json.dumps({**row, "acts": acts, "acts_from": origin}, ensure_ascii=False)
