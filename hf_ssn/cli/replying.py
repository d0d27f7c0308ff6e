"""`hf-ssn reply`: one reply, or a chat in the terminal."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from transformers import pipeline

from hf_ssn.modeling.encoding import act_id
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model

HELP = "Type to chat. `/act NAME` chooses the replies' act, `/act` allows any, `/new` starts again, and Ctrl-C ends."


def _typed_lines() -> Iterator[str]:
    with suppress(EOFError):
        while True:
            yield input("> " if sys.stdin.isatty() else "").strip()


def _chat(answer: Callable[[list[str], str | None], str], config: Any, act: str | None) -> Iterator[str]:
    print(HELP + (f" The acts are: {', '.join(config.acts)}." if config.acts else ""))
    context: list[str] = []
    for line in filter(None, _typed_lines()):
        command, _, name = line.partition(" ")
        if line == "/new":
            context = []
        elif command == "/act":
            try:
                act_id(config, name or None)
                act = name or None
            except InputError as error:
                print(error)
        else:
            context += [line, answer([*context, line], act)]
            yield context[-1]


def _messages(system: str | None, utterances: list[str]) -> list[Any]:
    if not system:
        return utterances
    roles = (("assistant", "user")[(len(utterances) - turn) % 2] for turn in range(len(utterances)))
    turns = zip(["system", *roles], [system, *utterances], strict=True)
    return [{"role": role, "content": text} for role, text in turns]


def reply(args: Namespace) -> Iterator[str]:
    model, tokenizer = load_model(args.model, Generator)
    act_id(model.config, args.act)
    options = {"best_of": args.best_of, "rerank_by": args.rerank_by} | ({"do_sample": True} if args.sample else {})
    if args.best_of > 1 and not args.rerank_by:
        beside = (Path(args.model).resolve().parent / name for name in ("discriminator", "ssn"))
        options["rerank_by"] = [folder for folder in beside if folder.is_dir()]
        if not options["rerank_by"]:
            raise InputError(f"No discriminator or SSN is beside {args.model}, so --best-of needs --rerank-by MODEL.")
    replier = pipeline("dialogue-reply", model, tokenizer=tokenizer)

    def answer(context: list[str], act: str | None) -> str:
        return replier({"context": _messages(args.system, context), "act": act}, **options)["reply"]

    yield from [answer(args.utterances, args.act)] if args.utterances else _chat(answer, model.config, args.act)
