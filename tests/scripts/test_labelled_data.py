"""From a large model's answers to lessons."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.labelled_data import collect, corpora, lessons
from scripts.labelled_data.notation import FAULTS, parse_written
from scripts.labelled_data.quoting import LONGEST_COPY, to_pieces, to_text
from scripts.labelled_data.sheets import read_answers, write_sheets

TEXTS = [
    "Book the small meeting room on the third floor for Tuesday.",
    "The room is yours\non Tuesday.",
    "I said the small one.",
    "Which room do you want?",
]
CHAT = {"id": "a", "messages": [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(TEXTS)]}
WRITTEN = """=== voice
[1 user] Wake me at six.
[2 call] set_alarm {"hour": 6}
[3 result] ok
[4 assistant contradiction 1] Alarm set
for seven.
[other sound] Alarm set for six.
[twin 1 contradiction] Wake me at seven.
[5 user pushback] six!
[other lookalike] no wait, five
"""


@pytest.fixture
def answer(tmp_path, monkeypatch):
    """Answer a sheet of one chat, and store that in a folder of the test's. Returns what is wrong with the answer."""
    for module in (collect, lessons):
        monkeypatch.setattr(module, "STORED", tmp_path)
    corpora.write_chats([CHAT], tmp_path / "star.jsonl.gz")
    write_sheets([CHAT | {"corpus": "star"}], tmp_path / "sheet")

    def answer(suffix, text, name=None):
        (path := tmp_path / f"sheet-01.{suffix}").write_text(text, encoding="utf-8")
        answers, errors = read_answers(path)
        collect.collect(name or suffix, answers, tmp_path)
        return errors

    return answer


def test_labels_and_a_rewrite_with_its_twin_join_the_corpus_and_hold_none_of_its_text(answer, tmp_path):
    assert "[2 assistant] The room is yours¶on Tuesday.\n" in (tmp_path / "sheet-01.txt").read_text(encoding="utf-8")
    assert answer("labels", "1 2:4 3:P 4:1:forgetting:1") == []
    rewrite = (
        f"1.2 contradiction 1 «The room … Tuesday.» «{TEXTS[0][:45]} Friday.» twin contradiction «Tuesday» «Friday»"
    )
    assert answer("rewrites", f"{rewrite}\n1.4 sound «Which» «What»") == []
    assert "meeting room" not in json.dumps(lessons.stored("rewrites"))

    [real], [plain, twin] = lessons.real(tmp_path), lessons.rewritten(tmp_path)
    assert [own.get("grade", own.get("pushback")) for own in real["messages"]] == [False, 4, True, 1]
    assert real["messages"][3] == CHAT["messages"][3] | {"grade": 1, "fault": "forgetting", "because": 0}
    broken, rewritten = {"grade": 1, "fault": "contradiction", "because": 0}, f"{TEXTS[0][:45]} Friday."
    assert plain["messages"][1] == CHAT["messages"][1] | {"grade": 4, "others": [{"content": rewritten, **broken}]}
    assert twin["messages"] == [
        {"role": "user", "content": TEXTS[0].replace("Tuesday", "Friday")},
        {"role": "assistant", "content": rewritten, "grade": 4, "others": [{"content": TEXTS[1], **broken}]},
    ]


def test_a_corpus_that_is_not_the_labelled_one_is_refused(answer, tmp_path):
    answer("labels", "1 2:4 4:4")
    (other := tmp_path / "other").mkdir()
    corpora.write_chats([CHAT | {"messages": CHAT["messages"][1:]}], other / "star.jsonl.gz")
    with pytest.raises(ValueError, match="lacks the chat 'a' as it was labelled"):
        list(lessons.real(other))


def test_a_written_twin_swaps_its_replies(answer):
    assert answer("chats", WRITTEN, "written") == []
    whole, twin = (lesson["messages"] for lesson in lessons.written())
    assert whole[1]["tool_calls"][0]["function"] == {"name": "set_alarm", "arguments": {"hour": 6}}
    assert (whole[4]["pushback"], whole[4]["others"][0]["pushback"]) == (True, False)
    assert (twin[0]["content"], twin[3]["content"], twin[3]["grade"]) == (
        "Wake me at seven.",
        "Alarm set\nfor seven.",
        4,
    )
    assert twin[3]["others"] == [{"content": "Alarm set for six.", "grade": 1, "fault": "contradiction", "because": 0}]


@pytest.mark.parametrize(
    ("suffix", "text", "error"),
    [
        ("labels", "", "chat 1 has no line"),
        ("labels", "1 2:4", "message 4 is the assistant's"),
        ("labels", "1 2:4 3:4 4:4", "message 3 is the user's"),
        ("labels", "1 2:1 4:4", "one of the guide's faults"),
        ("labels", "1 2:1:forgetting:3 4:4", "cannot be about message 3"),
        ("rewrites", "1.2 sound «o» «a»", "occur once"),
        ("rewrites", "1.3 sound «small» «big»", "not the assistant's"),
        ("chats", WRITTEN.replace("[3 result]", "[4 result]"), "should be number 3"),
        ("chats", WRITTEN.replace("other sound", "other generic"), "one sound and one broken"),
    ],
)
def test_an_answer_out_of_form_is_named(answer, suffix, text, error):
    [found] = answer(suffix, text, "written")
    assert error in found


@given(st.text("ab ", max_size=20), st.integers(0, 59), st.integers(0, 59))
def test_pieces_give_the_text_back_and_copy_no_passage(own, start, end):
    text = f"{own}{TEXTS[0][start:end]}{own}"
    pieces = to_pieces(text, TEXTS)
    assert to_text(pieces, TEXTS) == text
    assert all(TEXTS[0][at : at + LONGEST_COPY + 1] not in str(pieces) for at in range(len(TEXTS[0]) - LONGEST_COPY))


def test_what_is_stored_is_small_follows_the_guide_and_teaches_nothing_that_is_held_out():
    assert sum(path.stat().st_size for path in corpora.STORED.iterdir()) < 10e6
    guide = (corpora.STORED.parent / "guide.md").read_text(encoding="utf-8")
    assert all(f"| `{fault}` |" in guide for fault in FAULTS)
    brief = (corpora.STORED.parent / "briefs/writing.md").read_text(encoding="utf-8")
    assert len(parse_written(brief.split("```text\n===")[1].partition("```")[0])["messages"]) == 10
    assert not {"sgd", "mathdial", "taskmaster1", "structflow"} & set(corpora.TRAINABLE)
    texts = {
        name: {json.dumps(lessons.unlabelled(c["messages"])) for c in lessons.stored(name)}
        for name in collect.NAMES[-3:]
    }
    assert not texts["written"] & (texts["contrasts"] | texts["unusual"])


def test_the_real_corpora_join_and_no_held_out_task_is_a_lesson(real_data):
    taught = {(own["corpus"], own["id"]) for kind in lessons.lessons(real_data).values() for own in kind}
    chats = [corpora.corpus_by_id(real_data, corpus)[name] for corpus, name in taught if corpus != "written"]
    assert {chat["split"] for chat in chats} == {"train"}
    test = [own for own in lessons.real(real_data, "test") if own["corpus"] in ("tau_retail", "chatchecker")]
    assert sum(message.get("grade", 4) <= 1 for chat in test for message in chat["messages"]) >= 150
