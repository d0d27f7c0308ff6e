"""The exports of assistants and messengers."""

import json

import pytest

from hf_ssn.data_scripts.assembly import gathering
from hf_ssn.data_scripts.loading import find_builder

TURNS = [("Zoë", "Any bikes left?"), ("Ben", "Two"), ("Zoë", "Café at 9: ok? 👍")]
CHAT = [f"{speaker}: {text}" for speaker, text in TURNS]
NOON = 1_710_417_600


def node(parent, role, *parts, kind="text", **more):
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": {"content_type": kind, "parts": parts}, **more},
    }


CHATGPT = {
    "id": "c",
    "current_node": "end",
    "mapping": {
        "end": node("again", "assistant", "Red.\ue200cite\ue202turn0\ue201"),
        "root": {"parent": None, "message": None},
        "about": node("root", "user", "I live in Ely.", metadata={"is_visually_hidden_from_conversation": True}),
        "ask": node("about", "user", {"content_type": "image_asset_pointer"}, "Any bikes?", kind="multimodal_text"),
        "hold": node("ask", "assistant", ""),
        "think": node("hold", "assistant", "Hm.", kind="thoughts"),
        "call": node("think", "assistant", "bikes", recipient="web"),
        "result": node("call", "tool", "2"),
        "say": node("result", "assistant", "Two."),
        "again": node("say", "user", "Colour?"),
        "edited": node("say", "user", "Collar?"),
    },
}


def claude(name, parent, sender, text):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
    return {"uuid": name, "parent_message_uuid": parent, "sender": sender, "text": f"Hm. {text}", "content": content}


def test_chatgpt_s_zip_gives_the_kept_branch_and_a_filter_keeps_the_conversation_whole(load, save, keep):
    feedback = [{"id": n, "conversation_id": "c", "user_id": "u", "content": "{}"} for n in range(2)]
    files = {
        "conversations.json": [CHATGPT],
        "message_feedback.json": feedback,
        "user.json": {"id": "u"},
        "chat.html": "<p>",
    }
    source = save("export.zip", files | {"shared_conversations.json": []})
    assert load(source) == ("chatgpt", [["user: Any bikes?", "assistant: Two.", "user: Colour?", "assistant: Red."]])
    assert json.loads(keep(source, [True], "kept.json").read_text()) == json.loads(json.dumps([CHATGPT]))


def test_claude_s_zip_gives_the_last_branch(load):
    turns = [
        claude("a", "0000-0", "human", "Bikes?"),
        claude("b", "a", "assistant", "Soup."),
        claude("c", "a", "assistant", "Two."),
    ]
    projects = [{"uuid": "p", "docs": [{"uuid": "d", "content": "Notes"}]}]
    files = {
        "conversations.json": [{"uuid": "b", "chat_messages": []}, {"uuid": "c", "chat_messages": turns}],
        "users.json": [{"uuid": "u"}],
        "projects.json": projects,
    }
    assert load("export.zip", files) == ("claude", [[], ["human: Bikes?", "assistant: Two."]])


@pytest.mark.parametrize(
    "header",
    [
        "3/14/24, 9:0{} PM - ",
        "3/4/24, 9:0{}\u202fa.\u00a0m. - ",
        "14.03.24, 21:0{} - ",
        "14/03/2024 à 21:0{} - ",
        "14-03-2024 21.0{} - ",
        "2024/3/14 下午9:0{} - ",
        "2024. 3. 14. 오후 9:0{} - ",
        "2024-03-14, 21 h 0{} - ",
        "١٤\u200f/٣\u200f/٢٠٢٤، ٩:٠{} م - ",
        "[14.3.2024 klo 21.0{}.07] ",
        "\u200e[3/14/24, 9:0{}:07\u202fPM] ",
        "[21:0{}, 14/03/2024] ",
    ],
)
def test_whatsapp_loads_in_any_locale(load, header):
    lines = ["Zoë created the group", *CHAT[:2], "Ben: <Medien ausgeschlossen>", "Ben: \u200eimagen omitida", CHAT[2]]
    text = "".join(f"{header.format(minute)}{line}\n" for minute, line in enumerate(lines))
    assert load("chat.txt", text) == ("whatsapp", [CHAT])


def test_whatsapp_keeps_lines_and_captions_and_cuts_sessions(load, save, keep):
    lines = [
        '1/2/24, 23:58 - Ben changed the subject to "Bikes: red"',
        "1/2/24, 23:59 - +44 7700 900000: Two things:\n\nBen: lights <This message was edited>",
        "2/2/24, 00:01 - Ben: IMG-20240202-WA0001.jpg (file attached)\nThis one?",
        "2/2/24, 00:02 - Ben: This message was deleted",
        "4/2/24, 09:00 - Ben: <b>Still</b> there?",
    ]
    source = save(
        "chat.zip", {"_chat.txt": "\n".join(lines), "IMG-20240202-WA0001.jpg": b"\xff\xd8", "prices.csv": "a,b\n1,2"}
    )
    first = ["+44 7700 900000: Two things:\n\nBen: lights", "Ben: This one?"]
    assert load(source) == ("whatsapp", [first, ["Ben: <b>Still</b> there?"]])
    assert load(kept := keep(source, [True, False], "kept.jsonl")) == ("messages", [first])
    assert [message["role"] for message in json.loads(kept.read_text())["messages"]] == ["user", "assistant"]


def telegram(start=NOON):
    rows = [{"type": "service", "actor_id": "u", "text": ""}, {"from": "Ben", "photo": "a.jpg", "text": ""}]
    rows += [{"from": who, "text": [text[:2], {"type": "bold", "text": text[2:]}]} for who, text in TURNS]
    return [
        {"id": n, "type": "message", "from_id": "u", "date": "", "date_unixtime": str(start + n)} | row
        for n, row in enumerate(rows)
    ]


def messenger(turns, start):
    rows = [
        {"sender_name": who, "timestamp_ms": 1000 * (start + n), "content": text} for n, (who, text) in enumerate(turns)
    ]
    text = json.dumps({"participants": [{"name": "Ben"}], "messages": rows[::-1]}, ensure_ascii=False)
    return json.loads(text.encode().decode("latin-1"))


def discord(kind):
    author = {"id": "1", "isBot": False} if kind == "Default" else {"id": "1", "global_name": None}
    key = "name" if kind == "Default" else "username"
    rows = [("Ben", "Joined the server.", 7), *((who, text, kind) for who, text in TURNS)]
    return [
        {
            "id": n,
            "type": own,
            "timestamp": f"2024-03-14T12:0{n}:00+00:00",
            "content": text,
            "author": author | {key: who},
        }
        for n, (who, text, own) in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("telegram", {"name": "Bikes", "id": 1, "messages": telegram()}),
        ("messenger", messenger([*TURNS, ("Ben", "Ben sent an attachment."), ("Ben", "Liked a message")], NOON)),
        ("discord", {"guild": {"id": "1"}, "messages": discord("Default")}),
        ("discord", discord(0)[::-1]),
    ],
)
def test_a_messenger_s_chat_loads_without_its_notices(load, name, content):
    assert load("chat.json", content) == (name, [CHAT])


def test_telegram_s_whole_account_has_its_chats_apart_and_a_filter_keeps_only_kept_sessions(load, save, keep):
    chats = [
        {"name": "SECRET", "messages": telegram() + telegram(NOON + 90_000)},
        {"name": "b", "messages": telegram()},
    ]
    source = save("result.json", {"contacts": {"list": [{"phone": "SECRET"}]}, "chats": {"list": chats}})
    assert load(source) == ("telegram", [CHAT] * 3)
    assert json.loads(keep(source, [False, True, True], "kept.json").read_text()) == {
        "chats": {"list": [{"messages": telegram(NOON + 90_000)}, {"messages": telegram()}]}
    }
    assert load(keep(source, [False, True, True], "kept.jsonl"))[1] == [CHAT] * 2


@pytest.mark.parametrize("most", [5000, 3], ids=["in memory", "on disk"])
def test_a_messenger_chat_may_span_files(load, monkeypatch, most):
    monkeypatch.setattr(gathering, "SESSION_MESSAGES", most)
    files = {
        "inbox/ben/message_1.json": messenger(TURNS[2:] + TURNS[:1], NOON + 2),
        "inbox/ben/message_2.json": messenger(TURNS[:2], NOON),
        "inbox/cy/message_1.json": messenger(TURNS, NOON),
        "profile.json": {"name": "Zoë"},
    }
    assert load("meta.zip", files)[1] == ([[*CHAT, CHAT[0]], CHAT] if most > 3 else [CHAT, CHAT[:1], CHAT])


def test_slack_s_channels_span_days_and_their_threads_stand_alone(load):
    def post(user, text, second, **more):
        return {"type": "message", "user": user, "text": text, "ts": f"{NOON + second}.000100", **more}

    thread = {"thread_ts": f"{NOON + 1}.000100"}
    files = {
        "users.json": [{"id": "U1", "name": "zoe"}, {"id": "U2", "name": "ben"}],
        "channels.json": [{"id": "C1", "name": "dev"}],
        "dev/2024-03-14.json": [post("U1", "<@U2> is 1 &lt; 2?", 0), post("U1", "Lunch?", 1, **thread)],
        "dev/2024-03-15.json": [
            post("U2", "See <https://a.example|this>", 9),
            post("U2", "Late yes", 90_000, **thread),
        ],
        "training/2024-03-14.json": [post("U2", "joined", 0, subtype="channel_join"), post("U2", "Hi", 1)],
    }
    expected = [["zoe: @ben is 1 < 2?", "ben: See this"], ["zoe: Lunch?", "ben: Late yes"], ["ben: Hi"]]
    assert load("slack.zip", files) == ("slack", expected)


@pytest.mark.xfail(strict=True, reason="The readers do not follow these tracing tools' specifications")
def test_the_sample_files_load_as_expected(real_data):
    if not (folder := real_data.parent / "inputs").is_dir():
        pytest.skip("There are no sample files beside the corpora")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        dialogues = list(find_builder(folder / name).stream())
        assert [dialogue["utterances"] for dialogue in dialogues] == expected["dialogues"], name
        speakers = [["user", "assistant"] * 2] if expected["speakers"] == [["A", "B"] * 2] else expected["speakers"]
        assert [dialogue["speakers"] for dialogue in dialogues] == speakers, name
