"""`hf-ssn demo`."""

import logging
import random
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from transformers import pipeline

from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.verdicts import mean_score
from hf_ssn.recipes import launch
from hf_ssn.scoring.scorer import CoherenceScorer

logger = logging.getLogger(__name__)

DEMO_CONTEXT = ["Are you free for a swim this weekend?", "Good idea, please choose a place for the swim."]
SUPPORT_CHAT = [
    ("user", "Hi, I ordered a desk lamp last week and it still hasn't arrived."),
    ("assistant", "Sorry about that! Could you give me your order number?"),
    ("user", "Sure, it's 48213."),
    ("assistant", "Thanks. Order 48213 left our warehouse on Monday and should reach you tomorrow."),
    ("user", "I won't be home tomorrow. Can you deliver it to my office instead?"),
    ("assistant", "Our pasta is made fresh every morning, and the chef recommends the lasagne."),
    ("user", "What? I asked about delivering the lamp to my office."),
    ("assistant", "Sorry about that! Could you give me your order number?"),
]


def _ready_scorer() -> Iterator[str]:
    found = CoherenceScorer().diagnose([{"role": role, "content": text} for role, text in SUPPORT_CHAT])
    yield f"The ready scorer gives this chat {found['score']:.2f}:"
    for turn, (role, text) in zip(found["turns"], SUPPORT_CHAT, strict=True):
        score = "–" if turn["score"] is None else f"{turn['score']:.2f}"
        yield f"  {score:>4}  {turn['fault'] or '':<17}{role}: {text}"
    yield ""


def demo(args: Namespace) -> Iterator[str]:
    try:
        yield from _ready_scorer()
    except InputError as error:  # The rest needs no network.
        logger.warning(error)
    load = partial(load_dialogues, "demo")
    runs = [launch.prepare(name, load, args.output_dir, "demo", {}, args.overwrite) for name in ("acts", "ssn")]
    for run, corpus in runs:
        if run.done and not run.overwrite:
            logger.info(f"Using the {run.recipe.name} run that is already in {args.output_dir}.")
        else:
            launch.train(run, corpus)

    replier = pipeline("dialogue-reply", str(args.output_dir / "generator"))
    yield "A reply with each act to:"
    yield from (f"  > {utterance}" for utterance in DEMO_CONTEXT)
    for result in replier([{"context": DEMO_CONTEXT, "act": act} for act in replier.model.config.acts]):
        yield f"  {result['act'] + ':':<12}{result['reply']}"

    dialogue = max(corpus["test"]["utterances"][:], key=len)
    versions = {"A held-out dialogue": dialogue, "The same, shuffled": random.Random(0).sample(dialogue, len(dialogue))}
    scores = CoherenceScorer(args.output_dir / "ssn").score_turns(list(versions.values()))
    for (title, utterances), turns in zip(versions.items(), scores, strict=True):
        yield f"\n{title}: coherence {mean_score(turns):.2f}"
        for value, utterance in zip(turns, utterances, strict=True):
            yield f"     –  {utterance}" if value is None else f"  {value:.2f}  {utterance}"
