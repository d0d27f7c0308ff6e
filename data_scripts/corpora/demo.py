"""The synthetic corpus behind ``hf-ssn demo``: random walks over the model-written scripts in ``demo.yaml``."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from hf_ssn.data_scripts.reading.base import Format, Thread, turns
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import About

SCRIPTS = Path(__file__).with_name("demo.yaml")

_CHOICE = re.compile(r"\(([^()]*)\)")
# Spelling stands in for sound, so the scripts keep words like "hour" and "used" from following "a".
_ARTICLE = re.compile(r"\b([Aa]) (?=[AEIOUaeiou])")


def _render(template: str, slots: dict[str, str], rng: random.Random) -> str:
    """Turn one phrasing into an utterance."""
    text = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), template).format_map(slots)
    return _ARTICLE.sub(r"\1n ", text)


def _walk(script: dict[str, Any], rng: random.Random) -> tuple[list[str], list[str]]:
    """Follow one domain's script from ``start`` to ``end``, returning the utterances and their acts."""
    # Drawn once, so that later turns repeat what earlier ones said and a reply has to read its context.
    slots = {name: rng.choice(values) for name, values in script["slots"].items()}
    utterances: list[str] = []
    acts: list[str] = []
    state = "start"
    while state != "end":
        move, phrasings = rng.choice(list(script["states"][state].items()))
        act, state = move.split(" -> ")
        utterances.append(_render(rng.choice(phrasings), slots, rng))
        acts.append(act)
    return utterances, acts


def demo_dialogues(count: int = 3000, seed: int = 0) -> list[dict[str, Any]]:
    """Generate ``count`` distinct two-speaker dialogues, with an act for every utterance.

    The domains take turns, so any stretch of the list is balanced. The same seed always gives the same dialogues,
    and a smaller ``count`` gives a prefix of a larger one.
    """
    if count < 0:
        raise ValueError(f"count must be 0 or more, got {count}")
    scripts = yaml.safe_load(SCRIPTS.read_text(encoding="utf-8"))
    domains = list(scripts)
    rng = random.Random(seed)
    seen: set[tuple[str, ...]] = set()
    dialogues: list[dict[str, Any]] = []
    while len(dialogues) < count:
        domain = domains[len(dialogues) % len(domains)]
        utterances, acts = _walk(scripts[domain], rng)
        if tuple(utterances) in seen:
            continue
        seen.add(tuple(utterances))
        dialogues.append(
            {
                "id": f"demo-{len(dialogues)}",
                "utterances": utterances,
                "speakers": ["AB"[turn % 2] for turn in range(len(utterances))],
                "acts": acts,
                "meta": {"domain": domain},
            }
        )
    return dialogues


def _read(part: Part) -> Iterator[Thread]:
    part.source.declared_meta = ("domain",)
    for row in demo_dialogues():
        messages = turns(row["utterances"], row["speakers"], row["acts"])
        yield Thread(row["id"], row["id"], messages, about=About(row["meta"]))


FORMAT = Format("demo", lambda part: True, _read, holds="files", has_records=False)
