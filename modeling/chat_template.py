"""The chat template of a causal generator, and from prompts and replies to its ids.

    A:
    I missed the train again.
    B (question):
    When is the next one?

Whoever speaks first is A. So a dialogue reads the same whichever side replies, and one pass trains both. Only the
reply's header names an act, as callers do not know those of earlier turns. A line of a message that would pass for a
header gets a space before it.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any
from weakref import WeakKeyDictionary

from jinja2 import TemplateError
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from .encoding import CHARACTERS_PER_TOKEN, act_id
from .errors import InputError, first_line
from .messages import open_reasoning
from .prompts import Prompt

TEMPLATE = """\
{%- macro text(content) -%}
    {%- if content is string -%}
        {{- content | trim -}}
    {%- elif content -%}
        {{- content | selectattr("text", "defined") | map(attribute="text") | join(" ") | trim -}}
    {%- endif -%}
{%- endmacro -%}
{%- macro quoted(content) -%}
    {{- ("\\n" ~ text(content)) | replace("\\nA:", "\\n A:") | replace("\\nB:", "\\n B:")
        | replace("\\nA (", "\\n A (") | replace("\\nB (", "\\n B (") -}}
{%- endmacro -%}
{%- set asked = (act or "") | trim | lower -%}
{%- if asked and asked not in acts -%}
    {{- raise_exception("Unknown act " ~ act ~ ". The model's acts are: " ~ acts | join(", ") ~ ".") -}}
{%- endif -%}
{%- for name, values in meta_values | dictsort if meta and meta[name] | string in values -%}
    {{- name ~ ": " ~ meta[name] ~ "\\n" -}}
{%- endfor -%}
{%- set first = namespace(role=none) -%}
{%- for message in messages if text(message.content) -%}
    {%- if message.role in ["system", "developer"] -%}
        {{- quoted(message.content)[1:] ~ "\\n\\n" -}}
    {%- elif message.role not in ["tool", "function"] -%}
        {%- set first.role = first.role or message.role -%}
        {{- ("A" if message.role == first.role else "B") ~ ":" ~ quoted(message.content) ~ "\\n" -}}
    {%- endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}
    {{- ("A" if first.role in [none, "assistant"] else "B") ~ (" (" ~ asked ~ ")" if asked else "") ~ ":\\n" -}}
{%- endif -%}
"""
HEADER = "B:\n"
BEFORE_A_HEADER = re.compile(r"\n(?=[AB](:| \())")
OPENING_HEADER = re.compile(r"\A\s*([AB])(?=( \(.*\))?:\n)")
CUT = "\ufdd0"
"""A noncharacter, which marks where a prompt is cut into pieces that are tokenized apart."""


def chat_template(tokenizer: PreTrainedTokenizerBase, acts: Sequence[str], meta_values: Mapping[str, Any]) -> str:
    """It takes `act` and `meta`. The labels are written as JSON, which Jinja reads as data and never runs."""
    labels = {"acts": [act.lower() for act in acts], "meta_values": meta_values}
    lines = [f"{{%- set {name} = {json.dumps(own, ensure_ascii=False)} -%}}" for name, own in labels.items()]
    opens = tokenizer("A")["input_ids"][:1] == [tokenizer.bos_token_id]
    return "\n".join([*lines, *["{{- bos_token -}}"] * opens, TEMPLATE])


def _around_a_reply(tokenizer: PreTrainedTokenizerBase) -> tuple[str, str]:
    """The template's text before one, and after it."""
    messages = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Good day"}]
    return tokenizer.apply_chat_template(messages, tokenize=False).rpartition("Good day")[::2]


def _opens_with_a_space(tokenizer: PreTrainedTokenizerBase) -> bool:
    """As after "[/INST]", where the space is left for the model to write."""
    if not tokenizer.chat_template:
        return False
    asked = _rendered(tokenizer, "", [{"role": "user", "content": "Hello."}])
    return _around_a_reply(tokenizer)[0] == f"{asked} "


def end_of_turn(tokenizer: PreTrainedTokenizerBase) -> str:
    """The token with which a chat model's template closes a reply. In some, the end token closes only a document."""
    closing = _around_a_reply(tokenizer)[1].lstrip()
    special = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    return max(filter(closing.startswith, special), key=len, default=tokenizer.eos_token)


def _alternating(turns: list[dict[str, str]]) -> list[dict[str, str]]:
    runs = groupby([{"role": "user", "content": ""}, *turns], itemgetter("role"))
    return [{"role": role, "content": "\n".join(turn["content"] for turn in own).strip()} for role, own in runs]


def _rendered(tokenizer: PreTrainedTokenizerBase, system: str, turns: list[dict[str, str]], **labels: Any) -> str:
    """Some chat models' templates insist that the user opens and the sides take turns, or know no system message."""
    opening = [{"role": "system", "content": system}] if system else []
    options = {"add_generation_prompt": True, "enable_thinking": False, "tokenize": False}
    render = partial(tokenizer.apply_chat_template, **labels, **options)
    if opening or turns:
        with suppress(TemplateError):
            return render([*opening, *turns])
    with suppress(TemplateError):
        return render([*opening, *_alternating(turns)])
    try:
        return render(_alternating([{"role": "user", "content": system}, *turns]))
    except TemplateError as error:
        raise InputError(f"The model's chat template refuses a dialogue: {first_line(error)}.") from None


_DELIMITERS: WeakKeyDictionary[PreTrainedTokenizerBase, tuple[Any, re.Pattern[str], list[str]]] = WeakKeyDictionary()


def _delimiters(tokenizer: PreTrainedTokenizerBase) -> tuple[re.Pattern[str], list[str]]:
    """A pattern of the control tokens, and any plain text with which the template goes from a turn to the next."""
    state = len(tokenizer), tokenizer.chat_template
    if tokenizer not in _DELIMITERS or _DELIMITERS[tokenizer][0] != state:
        added = (token.content for token in tokenizer.added_tokens_decoder.values())
        tokens = re.compile("|".join(re.escape(token) for token in added if len(token.strip()) > 1) or "(?!)")
        probe = [{"role": role, "content": CUT} for role in ("user", "assistant", "user")]
        between = _rendered(tokenizer, "", probe).split(CUT)[1:-1]
        plain = [text for text in between if not tokens.search(text) and re.search(r"\w", text)]
        _DELIMITERS[tokenizer] = state, tokens, plain
    return _DELIMITERS[tokenizer][1:]


def _as_text(tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig, text: str) -> str:
    """A message's text, in which nothing can end its turn or start another."""
    tokens, plain = _delimiters(tokenizer)
    text = text.replace(CUT, "")
    if config.acts:  # A stored generator's template may not do this itself, and trims a space that opens the text.
        text = OPENING_HEADER.sub(r"\1 ", BEFORE_A_HEADER.sub("\n ", text))
    for delimiter in plain:
        last = len(delimiter.rstrip()) - 1
        text = text.replace(delimiter, f"{delimiter[:last]} {delimiter[last:]}")
    return tokens.sub(lambda token: f"{token[0][0]}{CUT}{token[0][1:]}", text)


def _ids(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    return list(chain.from_iterable(tokenizer(text.split(CUT), add_special_tokens=False, verbose=False)["input_ids"]))


def prompt_ids(tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig, prompt: Prompt) -> list[int]:
    """What `apply_chat_template` gives. Past the config's limits, a system message keeps at most half of the tokens.

    Then the oldest turns go, in powers of two so that neighbouring prompts still start alike, and then the last one's
    start. Control tokens in a message are read as plain text, and reasoning that the template opens is closed.
    """
    limit = config.max_context_tokens
    characters = limit * CHARACTERS_PER_TOKEN
    turns = [
        {"role": "assistant" if own else "user", "content": _as_text(tokenizer, config, text[-characters:])}
        for text, own in zip(prompt.context, prompt.floor, strict=True)
    ][-config.context_window :]
    system = _as_text(tokenizer, config, prompt.system[:characters])
    act = config.acts[act_id(config, prompt.act)] if config.acts and prompt.act is not None else None
    dropped = 0
    while True:
        text = _rendered(tokenizer, system, turns[dropped:], act=act, meta=dict(prompt.meta))
        closing = open_reasoning(text.rstrip().rpartition("\n")[2])
        ids = _ids(tokenizer, f"{text}{closing}\n\n" if closing else text)
        if len(ids) <= limit:
            return ids
        own = _ids(tokenizer, system)
        cut = _as_text(tokenizer, config, tokenizer.decode(own[: limit // 2]))
        if len(own) > limit // 2 and len(cut) < len(system):
            system = cut
            continue
        if dropped >= len(turns) - 1:
            if not config.acts and turns and (last := turns[-1]["content"]):  # Another template's header must stay.
                turns[-1]["content"] = last[1 + len(last) * (len(ids) - limit) // len(ids) :]
                continue
            opening = limit // 2 if prompt.system else 1
            return ids[:opening] + ids[len(ids) - limit + opening :]
        dropped = min(max(1, 2 * dropped), len(turns) - 1)


def reply_ids(tokenizer: PreTrainedTokenizerBase, replies: Sequence[str], limit: int) -> list[list[int]]:
    """Each reply's ids as they are after a header, with an end token unless it is cut at `limit`."""
    space = " " * _opens_with_a_space(tokenizer)
    texts = [space + text.strip()[: limit * CHARACTERS_PER_TOKEN] for text in replies]
    options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
    header, *joined = tokenizer([HEADER, *(HEADER + text for text in texts)], **options)["input_ids"]
    # A tokenizer may merge the header's end with the first word, which a model that is given the header cannot write.
    rows = (
        ids[len(header) :] if ids[: len(header)] == header else tokenizer(text, **options)["input_ids"]
        for text, ids in zip(texts, joined, strict=True)
    )
    return [[*ids, tokenizer.eos_token_id][:limit] for ids in rows]
