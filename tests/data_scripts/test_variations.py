"""Ordinary variations of the formats, each of which holds the same short chat."""

import json

import pytest

ASKED, REPLY, AGAIN, LAST = TEXTS = ["Are you open?", "We are.", "Until when?", "Until six."]
CHAT = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(TEXTS)]
EXPECTED = [[f"{message['role']}: {message['content']}" for message in CHAT]]


def completion(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


def calls():
    return [{"request": {"messages": CHAT[:turn]}, "response": completion(TEXTS[turn])} for turn in (1, 3)]


def in_two_records(number, call):
    return [{"request_id": number, "body": call["request"]}, {"request_id": number, "body": call["response"]}]


def rows(**extra):
    """Each of `extra` is a column's four values."""
    return [
        {"conversation_id": "c", **message} | {name: values[turn] for name, values in extra.items()}
        for turn, message in enumerate(CHAT)
    ]


def with_third(**message):
    return [*CHAT[:3], {"role": "assistant", "content": "Not for the user.", **message}, CHAT[3]]


def shuffled(messages):
    return [messages[turn] for turn in (1, 3, 0, 2)]


FAILED = {"request": {"messages": CHAT[:3]}, "status": 502, "response": "Bad Gateway"}
ZONED = ["2024-11-03 01:50 EDT", "2024-11-03 01:05 EST", "2024-11-03 06:10 UTC", "2024-11-03 07:15 CET"]
LOGS = {
    "a response that holds the thread": [
        {"inputs": {"messages": [CHAT[turn]]}, "outputs": {"messages": CHAT[: turn + 2]}, "thread_id": "t"}
        for turn in (0, 2)
    ],
    "two records a call": [record for number, call in enumerate(calls()) for record in in_two_records(number, call)],
    "a call in a log line": [{"stream": "app", "message": json.dumps(call)} for call in calls()],
    "a generated key": [{"session_id": "s", "messages": CHAT[:turn], "generated": TEXTS[turn]} for turn in (1, 3)],
    "a failed call": [{"session_id": "s", **call} for call in (*calls(), FAILED | {"request": {"messages": CHAT}})],
    "named zones": shuffled(rows(timestamp=ZONED)),
    "MongoDB's objects": shuffled(
        rows(conversation_id=[{"$oid": "a"}] * 4, createdAt=[{"$date": f"2024-01-01T10:0{n}:00Z"} for n in range(4)])
    ),
    "Firestore's times": [
        {"messages": shuffled(rows(timestamp=[{"_seconds": 1700000000, "_nanoseconds": n * 1000} for n in range(4)]))}
    ],
    "a channel of reasoning": [{"messages": with_third(channel="analysis")}],
    "an internal note": [{"messages": with_third(public=False)}],
    "a row that is a note": [{"conversation_id": "c", "public": True} | row for row in with_third(public=False)],
    "a block of details": [
        {"messages": [*CHAT[:3], {"role": "assistant", "content": f'<details type="reasoning">Hm.</details>{LAST}'}]}
    ],
    "a reply column": [{"session_id": 1, "message": TEXTS[turn], "agent_text": TEXTS[turn + 1]} for turn in (0, 2)],
    "rows of channels": [
        {"id": turn, "channel_id": "c", "author": message["role"], "content": message["content"]}
        for turn, message in enumerate(CHAT)
    ],
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_each_turn_once_and_in_order(load, name):
    assert load("log.jsonl", LOGS[name])[1] == EXPECTED


def test_a_filter_keeps_both_records_of_a_call(save, keep):
    source = save("log.jsonl", LOGS["two records a call"])
    assert keep(source, [True], "kept.jsonl").read_text() == source.read_text()


def test_a_reply_under_an_unknown_key_is_reported(load, caplog):
    records = [{"session_id": "s", "messages": CHAT[:turn], "said": TEXTS[turn]} for turn in (1, 3)]
    assert load("log.jsonl", records)[1] == [EXPECTED[0][:3]]
    assert "a column with no role" in caplog.text
    assert load("log.jsonl", records, columns="response=said")[1] == EXPECTED


@pytest.mark.parametrize("name", ["Bob’s iPhone", "+1 555 0100", "15550100123", "Ann Lee | Acme"])
@pytest.mark.parametrize("ending", ["txt", "vtt"])
def test_a_meeting_s_speaker_may_be_a_phone_or_have_a_company(load, name, ending):
    lines = [f"{('Cy', name)[turn % 2]}: {text}" for turn, text in enumerate(TEXTS)]
    cues = [f"00:0{turn}.000 --> 00:0{turn}.900\n{line}" for turn, line in enumerate(lines)]
    assert load(f"meeting.{ending}", "\n".join(lines) if ending == "txt" else "\n\n".join(["WEBVTT", *cues]))[1] == [
        lines
    ]


@pytest.mark.parametrize(
    "text",
    [
        "00:00:00\n\nuser: {}\nassistant: {}\n\n00:05:00\n\nuser: {}\nassistant: {}\n\nMeeting ended after 00:06:00",
        "\x1b[1;32muser:\x1b[0m {}\nassistant: {}\n\x1b[32muser: {}\x1b[0m\nassistant: {}",
        "user: {}\nassistant: <think>\nUser: wants the hours\n</think>{}\nuser: {}\nassistant: {}",
    ],
)
def test_a_transcript_s_times_colours_and_reasoning_are_no_speech(load, text):
    assert load("chat.txt", text.format(*TEXTS))[1] == EXPECTED


def test_a_function_s_call_and_response_in_one_string_are_no_turns(load):
    text = f"user: {ASKED}\n\nassistant: <functioncall> {{}}\n\nFUNCTION RESPONSE: {{}}\n\nassistant: {REPLY}"
    assert load("set.jsonl", [{"chat": text}])[1] == [EXPECTED[0][:2]]


def test_a_bot_is_told_from_its_user_by_a_type_or_a_flag(load):
    typed = f"conversation_id,user_id,type,content\n1,u1,human,{ASKED}\n1,u1,ai,{REPLY}"
    assert load("typed.csv", typed)[1] == [[f"u1: {ASKED}", f"ai: {REPLY}"]]
    flagged = f"conversation_id,is_bot,text\n1,0,{ASKED}\n1,0,{AGAIN}\n1,1,{LAST}"
    assert load("flagged.csv", flagged)[1] == [[f"0: {ASKED}", f"0: {AGAIN}", f"1: {LAST}"]]


def test_whatsapp_s_marks_polls_and_attachments_are_no_speech(load):
    said = [f"{ASKED} <Se editó este mensaje.>", "POLL:\nWhere?\nOPTION: Here", "a.pdf \u200edocument omitted", REPLY]
    chat = "\n".join(f"13/1/24, 9:1{turn} - {'AB'[turn % 2]}: {text}" for turn, text in enumerate(said))
    files = {"_chat.txt": chat, "list.txt": "Milk: 2\nEggs: 6\nMilk: 1\nEggs: 1"}
    assert load("export.zip", files) == ("whatsapp", [[f"A: {ASKED}", f"B: {REPLY}"]])
