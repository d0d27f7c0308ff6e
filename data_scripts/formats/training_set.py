"""Fine-tuning sets that keep the last reply apart: TRL's types, Alpaca, and the preference forms of ShareGPT and HH."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from hf_ssn.data_scripts.io.columns import Found, first_of, listed, plain
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import OTHER_BRANCH, Format, Message, Thread, with_one_bot
from hf_ssn.data_scripts.reading.calls import RESPONSE_KEYS, CallReader, spoken, without_echo
from hf_ssn.data_scripts.reading.lists import list_or_nothing
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import SAMPLED_RECORDS, RecordReader, names_dialogues
from hf_ssn.data_scripts.reading.speaker_lines import role_turns
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import kind_of_role

OF_A_LOG = [*names.TIMES, "ts", "usage", "request_id", "trace_id"]


@lru_cache(maxsize=256)
def _usual_keys(keys: tuple[Any, ...], text: tuple[str, ...], response: tuple[str, ...]) -> tuple[Any, Any] | None:
    prompt = first_of(
        keys, text or ["conversations", "messages", "prompt", "instruction", "question", "query", "input"]
    )
    if chosen := first_of(keys, ["chosen", "chosen_response", "preferred_output"]):
        return prompt, first_of(keys, response) or chosen
    is_instruction = first_of(keys, ["instruction"]) or "history" in keys
    reply = first_of(keys, response or (names.RESPONSES if is_instruction else ["completion", "completions"]))
    is_prompt_only = prompt and plain(prompt) == "prompt" and not first_of(keys, names.RESPONSES + list(RESPONSE_KEYS))
    if (response or prompt in ("messages", "input")) and not is_instruction:
        return None
    return (prompt, reply) if prompt and (reply or (is_prompt_only and not response)) else None


def _keys(record: Mapping[Any, Any], given: Found) -> tuple[str | None, str | None] | None:
    """The keys of a fine-tuning record's prompt and of its reply. It may lack either."""
    keys = _usual_keys(tuple(record), tuple(given.get("text", ())), tuple(given.get("response", ())))
    return None if keys and not keys[1] and not isinstance(fields.unpacked(record[keys[0]]), list) else keys


def matches(part: Part) -> bool:
    is_log = names_dialogues(part) or any(first_of(value, OF_A_LOG) for value in part.objects[:SAMPLED_RECORDS])
    if is_log and not any(map(part.has, ("chosen", "preferred_output", "instruction"))):
        return False
    reader = RecordReader(part)
    for value in part.objects[:SAMPLED_RECORDS]:
        if not _keys(value, part.given):
            return False
        # Some sets have the whole dialogue too.
        whole = spoken(reader.turns(list_or_nothing(value[key]))) if (key := reader.named_list(value)) else []
        if whole and kind_of_role(whole[-1].speaker or "") != "user":
            return False
    return bool(part.objects)


def _request(value: Mapping[Any, Any], key: str | None, calls: CallReader) -> list[Message]:
    prompt = value[key] if key else None
    if key and key.lower() == "instruction" and isinstance(prompt, str):
        prompt = "\n".join(
            text for text in (prompt, value.get("input"), value.get("context")) if text and isinstance(text, str)
        )
    history = fields.unpacked(value.get("history"))
    return [*(calls.turns.history(history) if isinstance(history, list) else []), *calls.request(prompt)]


def _messages(value: Any, reader: RecordReader, calls: CallReader) -> list[Message]:
    reader.columns(value)
    if not (keys := _keys(value, reader.given)):
        raise InputError(f'Expected a prompt and its "completion", "output" or "chosen", not: {listed(value)}.')
    request, reply = _request(value, keys[0], calls), value[keys[1]] if keys[1] else None
    is_whole = isinstance(reply, str) and len(role_turns(reply)) > 1
    response = calls.request(reply) if is_whole else calls.response(reply)
    if is_whole and not role_turns(str(reply))[-1].text:
        response.append(Message("", role_turns(str(reply))[-1].speaker, ""))
    if any(kind_of_role(message.speaker or "") == "user" for message in spoken(response)[:1]):
        return response  # It has the prompt in it.
    request, response = without_echo(request, response)
    return with_one_bot(request + response)


def read(part: Part) -> Iterator[Thread]:
    reader = RecordReader(part)
    calls = CallReader(reader.turns)
    for record in part.records():
        with at(record.place):
            thread = reader.thread(record, _messages(record.value, reader, calls))
        if record.value.get("rejected") or record.value.get("non_preferred_output"):
            part.skip(f"{record.place}, 'rejected'", OTHER_BRANCH)
        yield thread


FORMAT = Format("training-set", matches, read)
