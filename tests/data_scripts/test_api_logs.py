"""Logs with a record for each call, in which each request repeats the history."""

import csv
import io
import json
import random

import pytest

from hf_ssn.data_scripts.loading import find_builder

TEXTS = ["Any bikes left?", "Two.", "With lights?", "Both have them.", "I'll take one.", "It's yours."]
CHAT = [f"{('user', 'assistant')[turn % 2]}: {text}" for turn, text in enumerate(TEXTS)]
SYSTEM = {"role": "system", "content": "Be brief."}


def messages(texts, bot="assistant"):
    return [{"role": ("user", bot)[turn % 2], "content": text} for turn, text in enumerate(texts)]


def openai(asked, reply, **more):
    choices = [
        {"message": {"role": "assistant", "content": reply}},
        {"message": {"role": "assistant", "content": "No"}},
    ]
    return {"request": {"messages": [SYSTEM, *messages(asked)]}, "response": {"choices": choices}, **more}


def calls(shape=openai, texts=TEXTS, **more):
    return [shape(texts[:turn], texts[turn]) | more for turn in range(1, len(texts), 2)]


def langchain(texts):
    kinds = ["HumanMessage", "AIMessage"]
    return [
        {"lc": 1, "type": "constructor", "id": ["x", kinds[n % 2]], "kwargs": {"content": t}}
        for n, t in enumerate(texts)
    ]


def chunks(reply):
    return [{"choices": [{"delta": {"content": piece}}]} for piece in (reply[:2], reply[2:], None)]


SHAPES = {
    "openai": openai,
    "flat": lambda asked, reply: {"messages": messages(asked), "response": reply},
    "completion": lambda asked, reply: {"prompt": messages(asked), "completion": reply, "usage": {}},
    "own names": lambda asked, reply: {f"llm_{key}": side for key, side in openai(asked, reply).items()},
    "as text": lambda asked, reply: {f"{key}_body": json.dumps(side) for key, side in openai(asked, reply).items()},
    "batch": lambda asked, reply: {
        "body": {"messages": messages(asked)},
        "response": {"body": openai(asked, reply)["response"]},
    },
    "streamed": lambda asked, reply: {"request": {"messages": messages(asked)}, "response": chunks(reply)},
    "events": lambda asked, reply: {
        "request": {"messages": messages(asked)},
        "response": "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks(reply)) + "data: [DONE]",
    },
    "responses": lambda asked, reply: {
        "request": {"instructions": "Be brief.", "input": messages(asked) if asked[1:] else asked[0]},
        "response": {
            "output": [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]},
            ]
        },
    },
    "anthropic": lambda asked, reply: {
        "request": {"system": "Be brief.", "messages": messages(asked)},
        "response": {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": reply}],
        },
    },
    "gemini": lambda asked, reply: {
        "request": {"contents": [{"role": m["role"], "parts": [{"text": m["content"]}]} for m in messages(asked)]},
        "response": {"candidates": [{"content": {"parts": [{"text": "Hm.", "thought": True}, {"text": reply}]}}]},
    },
    "bedrock": lambda asked, reply: {
        "input": {"inputBodyJson": {"messages": [m | {"content": [{"text": m["content"]}]} for m in messages(asked)]}},
        "output": {"outputBodyJson": {"output": {"message": {"role": "assistant", "content": [{"text": reply}]}}}},
    },
    "cohere": lambda asked, reply: {
        "request": {
            "chat_history": [{"role": m["role"].upper(), "message": m["content"]} for m in messages(asked[:-1])],
            "message": asked[-1],
        },
        "response": {"text": reply},
    },
    "ollama": lambda asked, reply: {
        "request": {"messages": messages(asked)},
        "response": {"message": messages(["", reply])[1]},
    },
    "langfuse": lambda asked, reply: {"input": messages(asked), "output": {"role": "assistant", "content": reply}},
    "whole output": lambda asked, reply: {
        "inputs": {"messages": messages(asked)},
        "outputs": {"messages": messages([*asked, reply])},
    },
    "thinking": lambda asked, reply: openai(asked, f"<think>Hm.</think>\n\n{reply}"),
    "enveloped": lambda asked, reply: {"level": "info", "jsonPayload": openai(asked, reply)},
}


@pytest.mark.parametrize("session", [{}, {"metadata": {"sessionId": "s"}}], ids=["by prefix", "by session"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_provider_s_calls_become_one_dialogue(load, shape, session):
    assert load("log.jsonl", calls(SHAPES[shape], **session)) == ("api-log", [CHAT])


def test_langsmith_s_runs_become_one_dialogue(load):
    def run(asked, reply):
        return {
            "inputs": {"messages": [langchain(asked)]},
            "outputs": {"generations": [[{"text": reply, "message": langchain(["", reply])[1]}]]},
        }

    assert load("runs.jsonl", calls(run))[1] == [[turn.replace("user", "human") for turn in CHAT]]


def test_a_table_may_hold_the_sides_as_json(load):
    rows = [[json.dumps(side) for side in call.values()] for call in calls()]
    csv.writer(text := io.StringIO()).writerows([["request", "response"], *rows])
    assert load("log.csv", text.getvalue()) == ("api-log", [CHAT])


@pytest.mark.parametrize("by_session", [True, False])
def test_interleaved_users_who_open_alike_stay_apart_in_any_order(load, by_session):
    chats = [[*TEXTS[:2], f"Size {user}?", f"Yes, {user}.", "Good.", "Bye."] for user in range(5)]
    log = [
        call | ({"session_id": user, "timestamp": 1_700_000_000 + turn} if by_session else {})
        for user, texts in enumerate(chats)
        for turn, call in enumerate(calls(texts=texts))
    ]
    random.Random(0).shuffle(log)
    assert sorted([turn.partition(": ")[2] for turn in chat] for chat in load("log.jsonl", log)[1]) == chats


def tool_loop():
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    first, second = openai(TEXTS[:3], None), openai(TEXTS[:3], TEXTS[3])
    first["response"]["choices"][0]["message"] = call
    second["request"]["messages"] += [call, {"role": "tool", "content": "2"}]
    return [calls()[0], first, second, calls()[2]]


@pytest.mark.parametrize("session", [{}, {"session_id": "s"}], ids=["by prefix", "by session"])
@pytest.mark.parametrize(
    "log",
    [
        tool_loop(),
        [calls()[0], {"request": calls()[1]["request"], "error": "timeout"}, *calls()[1:]],
        [calls()[0], openai(TEXTS[:3], "Soup."), *calls()[1:]],
        [calls()[0], calls()[2]],
        calls()[::-1],
        [{"message": "Started"}, {"request": {"input": "bikes"}, "response": {"object": "list"}}, *calls()],
    ],
    ids=["tools", "failed call", "asked again", "lost call", "newest first", "other lines"],
)
def test_what_happens_in_real_logs_leaves_each_turn_once(load, log, session):
    assert load("log.jsonl", [call | session for call in log])[1] == [CHAT]


@pytest.mark.parametrize(
    "sent",
    [lambda asked: asked[-1:], lambda asked: asked[-3:], lambda asked: [*asked[:-1], asked[-1]]],
    ids=["last message", "window", "whole"],
)
def test_a_session_may_send_any_part_of_its_history(load, sent):
    texts = [*TEXTS, "Thanks.", "It's yours.", "Thanks.", "Bye."]
    log = calls(lambda asked, reply: openai(sent(asked), reply), texts, session_id="s")
    assert [turn.partition(": ")[2] for turn in load("log.jsonl", log)[1][0]] == texts


def test_a_session_s_records_may_hold_their_replies_among_their_messages(load):
    log = calls(lambda asked, reply: {"messages": messages([*asked, reply])}, session_id="s")
    assert load("log.jsonl", log) == ("api-log", [CHAT])
    assert len(load("log.jsonl", log, format="messages")[1]) == 3


def test_a_side_call_of_a_session_is_not_one_of_its_turns(load):
    log = [call | {"session_id": "s"} for call in (calls()[0], openai(["Name this chat."], "Bikes"), *calls()[1:])]
    assert load("log.jsonl", log)[1] == [CHAT, ["user: Name this chat.", "assistant: Bikes"]]


def test_a_response_may_name_the_one_before_it(load):
    log = [
        {
            "request": {"input": TEXTS[n], "previous_response_id": f"r{n - 2}" if n else None},
            "response": {"id": f"r{n}", "output_text": TEXTS[n + 1]},
        }
        for n in (0, 2, 4)
    ]
    assert load("log.jsonl", log)[1] == [CHAT]


def test_a_session_may_go_on_in_the_next_day_s_file_and_a_blank_reply_is_a_turn(load, save):
    log = calls(texts=[*TEXTS[:5], ""], session_id="s")
    save("logs/1.jsonl", log[:1])
    assert load(save("logs/2.jsonl", log[1:]).parent)[1] == [[*CHAT[:5], "assistant: "]]


@pytest.mark.parametrize("session", [{}, {"session_id": "s"}], ids=["by prefix", "by session"])
def test_a_blank_reply_stays_though_later_requests_leave_it_out(load, session):
    again = openai(TEXTS[:1], "Two.")
    again["request"]["messages"].append({"role": "user", "content": "Hello?"})
    log = [openai(TEXTS[:1], "") | session, again | session]
    assert load("log.jsonl", log)[1] == [[CHAT[0], "assistant: ", "user: Hello?", CHAT[1]]]


def test_each_turn_is_traced_to_its_call_and_a_filter_keeps_all_of_a_dialogue_s_calls(save, keep):
    log = [call for pair in zip(calls(), calls(texts=TEXTS[::-1]), strict=True) for call in pair]
    source = save("log.jsonl", log)
    places = next(find_builder(source).stream())["trace"].places
    assert [place.partition(", ")[2] for place in places[1:4]] == [
        "line 1, reply 1",
        "line 3, message 4",
        "line 3, reply 1",
    ]
    assert list(map(json.loads, keep(source, [False, True], "kept.jsonl").read_text().splitlines())) == log[1::2]


def otel(asked, reply):
    def side(items):
        return json.dumps([{"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in items])

    return {"gen_ai.input.messages": side(messages(asked)), "gen_ai.output.messages": side(messages(["", reply])[1:])}


def numbered(asked, reply):
    pairs = (
        (f"llm.input_messages.{n}.message.{key}", value)
        for n, m in enumerate(messages(asked))
        for key, value in m.items()
    )
    return dict(pairs) | {"llm.output_messages.0.message.content": reply, "session.id": "s"}


def test_spans_become_one_dialogue(load):
    assert load("a.jsonl", [{"name": "chat", "attributes": call} for call in calls(numbered)]) == ("spans", [CHAT])
    spans = [{"attributes": [{"key": k, "value": {"stringValue": v}} for k, v in call.items()]} for call in calls(otel)]
    traces = {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "GET /"}, *spans]}]}]}
    assert load("a.json", traces) == ("spans", [CHAT])


def test_lex_s_and_dialogflow_s_logs_become_one_dialogue(load):
    lex = calls(lambda asked, reply: {"inputTranscript": asked[-1], "messages": [{"content": reply}]}, sessionId="s")
    flow = calls(lambda asked, reply: {"queryResult": {"queryText": asked[-1], "fulfillmentText": reply}}, session="s")
    for log in (lex, flow):
        assert load("log.jsonl", log) == ("bot-log", [[turn.replace("assistant", "bot") for turn in CHAT]])
