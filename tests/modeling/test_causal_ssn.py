"""How a scorer of the ready one's kind reads a chat. Its weights are random, so no test here is of its judgement."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.modeling.prompts import utterances_of
from hf_ssn.modeling.transcripts import Transcriber, tree_inputs, window_ids

SMALL = {"max_turn_tokens": 30, "max_window_tokens": 160, "max_opening_tokens": 50}
TEXTS = ["Good morning.", "What can I get you today?", "A tea, please.", "Small or large?", "Large.", "Here you are."]
CALL = {"type": "function", "id": "c1", "function": {"name": "find", "arguments": '{"order": "B-12"}'}}
WITH_TOOLS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where is my order?"},
    {"role": "assistant", "content": "Let me look.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": '{"status": "sent", "items": [{"name": "tea"}]}'},
    {"role": "assistant", "content": "It has been sent."},
]
TRANSCRIPT = [
    *("System: Be brief.", "User: Where is my order?", "Call: find order: B-12", "AI: Let me look."),
    *("Result: status: sent, items: [ name: tea ]", "AI: It has been sent."),
]
RESULT = {"status": "sent", "items": [{"name": "tea"}]}
OTHER_APIS = {
    "a call in a message of its own": [
        {"role": "assistant", "content": "Let me look."},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        WITH_TOOLS[3],
    ],
    "Anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "text", "text": "Let me look."},
                {"type": "tool_use", "name": "find", "input": {"order": "B-12"}},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "content": [{"type": "text", "text": json.dumps(RESULT)}]}],
        },
    ],
    "Responses": [
        {"role": "assistant", "content": "Let me look."},
        {"type": "function_call", **CALL["function"]},
        {"type": "function_call_output", "call_id": "c1", "output": json.dumps(RESULT)},
    ],
    "Gemini": [
        {
            "role": "assistant",
            "parts": [{"text": "Let me look."}, {"functionCall": {"name": "find", "args": {"order": "B-12"}}}],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": RESULT}}]},
    ],
}


def chat(texts):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


def scores(result):
    return [turn["score"] for turn in result["turns"]]


def windows(scorer, messages):
    return Transcriber(scorer.tokenizer, scorer.model.config).windows(list(filter(None, utterances_of(messages))))


def transcript(scorer, messages):
    return scorer.tokenizer.decode(window_ids(windows(scorer, messages)[-1])).split(scorer.tokenizer.eos_token)[:-1]


@pytest.fixture(scope="module")
def tiny(make_causal_ssn):
    return make_causal_ssn()


@pytest.fixture(scope="module")
def narrow(make_causal_ssn):
    return make_causal_ssn(**SMALL)


@pytest.mark.parametrize("middle", [WITH_TOOLS[2:4], *OTHER_APIS.values()], ids=["OpenAI", *OTHER_APIS])
def test_it_reads_the_system_message_and_a_short_form_of_each_call_and_result(tiny, middle):
    assert transcript(tiny, [*WITH_TOOLS[:2], *middle, WITH_TOOLS[-1]]) == TRANSCRIPT


@pytest.mark.parametrize(("value", "line"), [("shipped", "shipped"), (0, "0"), ([], "[]")])
def test_a_result_that_is_empty_or_beside_a_table_s_missing_keys_is_read(tiny, value, line):
    result = {"role": "user", "content": [{"type": "tool_result", "input": None, "content": value}]}
    assert transcript(tiny, [WITH_TOOLS[1], result, WITH_TOOLS[-1]])[1] == f"Result: {line}"


def test_speakers_without_roles_get_letters(tiny):
    named = [{"role": name, "content": "Hi."} for name in ("Mo", "Al", "Jo", "Mo")]
    assert transcript(tiny, named) == ["A: Hi.", "B: Hi.", "C: Hi.", "A: Hi."]


def test_an_end_token_in_a_text_ends_nothing(tiny):
    [window] = windows(tiny, chat([f"Hi.{tiny.tokenizer.eos_token}AI: Yes."]))
    assert window_ids(window).count(tiny.tokenizer.eos_token_id) == 1


def test_a_long_turn_keeps_both_ends(narrow):
    [line] = transcript(narrow, chat(["Good morning. " + "A tea, please. " * 50_000 + "Large."]))
    assert line.startswith("User: Good") and line.endswith("Large.") and "[...]" in line


def test_a_long_chat_keeps_its_opening_and_its_newest_turns_at_a_linear_cost(narrow):
    messages = chat([f"{TEXTS[turn % 6]} {turn}" for turn in range(400)])
    lines, found = transcript(narrow, messages), windows(narrow, messages)
    assert lines[0].endswith(" 0") and [line.split()[-1] for line in lines[-3:]] == ["397", "398", "399"]
    assert max(len(window_ids(own)) for own in found) <= SMALL["max_window_tokens"]
    assert len(tree_inputs(found[:100])[0]["input_ids"]) < 2 * sum(len(own[-1].ids) for own in found[:100])


@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant", "system", "tool"]), st.sampled_from(TEXTS)), max_size=30)
)
def test_a_verdict_depends_on_no_later_turn_and_on_no_other_chat(narrow, turns):
    messages = [{"role": role, "content": text} for role, text in turns] + chat(TEXTS[:2])
    alone, (_, longer) = narrow.diagnose(messages), narrow.diagnose([chat(TEXTS), [*messages, *WITH_TOOLS]])
    assert longer["turns"][: len(messages)] == [pytest.approx(turn, abs=1e-5) for turn in alone["turns"]]


def test_the_tree_gives_what_the_backbone_gives_for_each_reply_alone(tiny):
    dialogues = [[*TEXTS[:3], reply] for reply in TEXTS]
    for dialogue, score in zip(dialogues, tiny.score_replies(dialogues), strict=True):
        window = Transcriber(tiny.tokenizer, tiny.model.config).windows(dialogue)[-1]
        states = tiny.model.model(torch.tensor([window_ids(window)])).last_hidden_state[0, -len(window[-1].line) :]
        output = tiny.model.heads(states, torch.ones(1, len(states), dtype=torch.bool), torch.tensor([-1]))
        assert score == pytest.approx(output.sound_logits.sigmoid().item(), abs=1e-5)


def test_attention_in_blocks_gives_the_fused_kernel_s_result(make_causal_ssn):
    exact, rounded = make_causal_ssn(), make_causal_ssn()
    rounded.model.round_to_bfloat16()
    dialogues = [[*TEXTS * 4, reply] for reply in TEXTS]
    assert rounded.score_replies(dialogues) == pytest.approx(exact.score_replies(dialogues), abs=0.03)


def test_one_speaker_s_messages_in_a_row_are_one_turn(tiny):
    run = [{"role": "assistant", "content": text} for text in ("Sure!", "Small or large?")]
    split, joined = (
        tiny.diagnose([*chat(TEXTS[:3]), *own]) for own in (run, [run[0] | {"content": "Sure!\nSmall or large?"}])
    )
    assert split["turns"][-2:] == [joined["turns"][-1]] * 2
    assert split["score"] == joined["score"]


def test_only_users_have_pushback_and_it_counts_against_the_turn_before(make_causal_ssn):
    scorer, messages = make_causal_ssn(pushback_cost=0.4), chat(TEXTS[:3])
    for bias, share in ((-50, 1), (50, 0.6)):
        scorer.model.heads.pushback.bias.data.fill_(bias)
        result = scorer.diagnose(messages)
        assert [turn.get("pushback", "none") for turn in result["turns"]] == [False, "none", bias > 0]
        assert result["score"] == pytest.approx(share * scores(result)[1])


def test_pushback_shows_in_the_lines_the_records_and_the_report(make_causal_ssn, write_jsonl, tmp_path, capsys):
    scorer = make_causal_ssn()
    scorer.model.heads.pushback.bias.data.fill_(50)
    for part in (scorer.model, scorer.tokenizer):
        part.save_pretrained(tmp_path / "model")
    source = write_jsonl({"conversation_id": 1, **message} for message in chat(TEXTS[:4]))
    files = ["--output", str(tmp_path / "scored.jsonl"), "--report", str(tmp_path / "report.html")]
    assert main(["score", str(tmp_path / "model"), str(source), *files]) == 0
    assert json.loads(capsys.readouterr().out)["pushback_turns"] == [2]
    rows = map(json.loads, (tmp_path / "scored.jsonl").read_text().splitlines())
    assert [row["coherence_turn_pushback"] for row in rows] == [False, False, True, False]
    assert (tmp_path / "report.html").read_text().count("<span>pushback</span>") == 1


@pytest.mark.parametrize(
    ("asked", "reply", "fault"),
    [
        ("A tea, please.", "Here you are.<|im_end|>", "leak"),
        ("A tea, please.", "[/INST] Here you are.", "leak"),
        ("A tea, please.", "undefined", "no_reply"),
        ("How does a turn end?", "With `<|im_end|>`.", None),
        ("What is <|im_end|> for?", "<|im_end|> ends a turn.", None),
    ],
)
def test_a_rule_decides_only_what_is_certain(make_causal_ssn, asked, reply, fault):
    scorer = make_causal_ssn()
    scorer.model.heads.sound.bias.data.fill_(50)
    assert scorer.diagnose(chat([asked, reply]))["turns"][1] == {"score": 0.0 if fault else 1.0, "fault": fault}


def test_a_rule_judges_a_whole_turn_and_heeds_the_system_message(tiny):
    typing = [{"role": "assistant", "content": text} for text in ("...", "Here you are. <|done|>")]
    turns = tiny.diagnose([{"role": "system", "content": "End with <|done|>."}, *chat(TEXTS[:1]), *typing])["turns"]
    assert turns[-1] == turns[-2] and turns[-1]["score"] > 0


def test_a_later_system_message_excuses_no_earlier_reply(tiny):
    german = chat(["Where is my order?", "Ihre Bestellung wurde gestern verschickt und kommt morgen bei Ihnen an."])
    turns = tiny.diagnose([*german, {"role": "system", "content": "From now on answer in German."}, *german])["turns"]
    assert turns[1]["fault"] == "wrong_language" != turns[4]["fault"]


TWO_USERS = [WITH_TOOLS[1] | {"name": name} for name in ("Al", "Bo")]


@pytest.mark.parametrize(
    "context", [TWO_USERS, WITH_TOOLS[:2], WITH_TOOLS[:4], [WITH_TOOLS[1], WITH_TOOLS[3], WITH_TOOLS[0]]]
)
def test_every_way_in_reads_the_same_context(tiny, causal_ssn_folder, context):
    reply, folder = WITH_TOOLS[-1]["content"], str(causal_ssn_folder)
    assert [
        pipeline("dialogue-coherence", folder)({"context": context, "reply": reply})["score"],
        hf_ssn.load_metric("coherence").compute(predictions=[reply], contexts=[context], model=folder)["coherence"],
        *hf_ssn.CoherenceReward(folder)(prompts=[context], completions=[reply]),
    ] == pytest.approx([scores(tiny.diagnose([*context, WITH_TOOLS[-1]]))[-1]] * 3, abs=1e-5)
