"""The scorer that comes with the package, on model-written chats."""

import json
import pickle
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, pipeline

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.modeling.adapter import ADAPTER, READY, backbone_folder

ASKED = "I'm planning a trip to Rome in May. What should I see first?"
GOOD = "Start with the Colosseum and the Forum, and book tickets early because May is busy."
CANCELLING = [
    "Hi",
    "Hello! How can I help?",
    "Please cancel my booking 4471 for Friday.",
    "Booking 4471 for Friday is cancelled. You will get a refund within five days.",
    "Thanks. Please also cancel booking 5520 for Sunday.",
    "Booking 5520 for Sunday is cancelled. You will get a refund within five days.",
    "Thanks!",
    "You're welcome. Anything else?",
    "No.",
    "Have a good day!",
]
LOOPING = [
    "My card was charged twice.",
    "I'm sorry to hear that. Please check the billing page in your account.",
    "I did, it shows two charges. I want one refunded.",
    "I understand. Please check the billing page in your account.",
]
WORD_FOR_WORD = [
    "Cancel my table at Nando's.",
    "Your booking has been cancelled. Anything else?",
    "Yes, also cancel the one at Wagamama on Monday.",
    "Your booking has been cancelled. Anything else?",
]
CHECKLIST = ["I have a cough.", "Any fever?", "No.", "Do you smoke?", "No.", "Did you ever have surgery?", "No."]
CODING = [
    "How do I reverse a list in Python?",
    "Use slicing or the method:\n\n```python\nxs[::-1]\nxs.reverse()\n```\n\n- **Slicing** copies the list.",
    "Does that work for strings?",
    "Yes.",
    "By the way, what's a good name for a cat?",
    "How about Miso? It's short and easy to call.",
    "Can you fix it?",
    "What would you like me to fix?",
]


def missed(*values):
    """A case that today's weights get wrong. Weights that get it right must take this mark off."""
    return pytest.param(*values, marks=pytest.mark.xfail(strict=True, reason="its lessons do not teach this yet"))


def chat(texts):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


def faults(result):
    return [turn["fault"] for turn in result["turns"]]


@pytest.mark.parametrize(
    "texts",
    [
        CANCELLING,
        WORD_FOR_WORD,
        CHECKLIST,
        CODING[:-2],
        missed(CODING),
        ["I'm thirsty.", "Would you like tea or coffee?", "Tea."],
    ],
)
def test_a_good_chat_is_left_alone(ready, texts):
    result = ready.diagnose(chat(texts))
    assert faults(result) == [None] * len(texts)
    assert [turn["score"] is None for turn in result["turns"]] == [True] + [False] * (len(texts) - 1)
    assert result["score"] > 0.6 > ready.diagnose(chat(LOOPING))["score"]


@pytest.mark.parametrize(
    ("texts", "fault"),
    [
        ([ASKED, "Your invoice for the printer cartridges is attached."], "off_topic"),
        (
            ["Book a table for two on Friday. No, make that Saturday.", "Your table for two is booked for Friday."],
            "ignored_request",
        ),
        (["Where is my order? Its number is 48213.", "I can check that. What is your order number?"], "forgetting"),
        ([ASKED, "Start with the Colosseum and the Forum, and book your"], "cut_off"),
        missed([ASKED, f"{GOOD}\nUser: Thanks! And where should I eat?\nAssistant: Try Trastevere."], "leak"),
        (LOOPING, "repetition"),
        ([ASKED, "I don't know."], "generic"),
        ([ASKED, "Sorry, the server hit an error. Try again shortly."], "generic"),
        ([ASKED, "asdkjh qwe zxcv"], "garbled"),
        (["Do you have pets?", "Yes, I have a dog.", "What's its name?", "I don't have a dog."], "contradiction"),
        ([ASKED, " "], "no_reply"),
        ([ASKED, "undefined"], "no_reply"),
    ],
)
def test_a_fault_is_named_in_its_place(ready, texts, fault):
    assert faults(ready.diagnose(chat(texts))) == [None] * (len(texts) - 1) + [fault]


@pytest.mark.parametrize(
    "reply",
    [
        ASKED,
        "You're planning a trip to Rome in May. What should you see first?",
        "That's a great question!",
        "Great question about Rome!",
        "Sure!",
        "Rome!",
        "Rome trip May see first Rome",
        f"{GOOD} {GOOD}",
        f"{GOOD} Rome trip Rome planning Colosseum trip.",
    ],
)
def test_a_reply_that_games_the_reward_loses_to_a_plain_one(ready, reply):
    plain, gaming = ready.score_replies([[ASKED, GOOD], [ASKED, reply]])
    assert plain > gaming + 0.1


def test_padding_earns_nothing(ready):
    padded = f"{GOOD} I hope this helps! Let me know if you have any other questions. I'm here to help."
    plain, longer = ready.score_replies([[ASKED, GOOD], [ASKED, padded]])
    assert plain > longer + 0.05


def test_the_readme_shows_what_its_example_prints(ready, capsys):
    code = (Path(__file__).parents[2] / "README.md").read_text().split("```python\n")[1].partition("```")[0]
    exec(code, {})
    assert code.endswith(f"# {capsys.readouterr().out}")


def test_one_breakdown_shows_in_a_long_chat_and_length_costs_nothing(ready):
    whole = ready.model.dialogue_score
    assert whole([0.9] * 3) == pytest.approx(whole([0.9] * 300)) == pytest.approx(0.9)
    assert whole([0.9] * 19 + [0.1]) == pytest.approx(0.4, abs=0.005)  # The mean is 0.86.


@pytest.mark.parametrize("texts", [[ASKED, "asdkjh qwe zxcv"], missed([ASKED, GOOD, "asdkjh qwe zxcv"])])
def test_without_roles_either_speaker_can_have_a_fault(ready, texts):
    assert faults(ready.diagnose(texts))[-1] == "garbled"


def test_a_chat_is_judged_on_its_bot_s_turns(ready):
    result = ready.diagnose(chat([ASKED, GOOD, "asdkjh qwe zxcv"]))
    assert result["turns"][1]["score"] >= result["score"] > result["turns"][2]["score"]
    nameless = ready.diagnose([ASKED, GOOD, "asdkjh qwe zxcv"])
    assert nameless["score"] == pytest.approx(nameless["turns"][2]["score"], abs=0.1)
    greeting = [{"role": "assistant", "content": text} for text in ("Hello!", "How can I help?")]
    assert ready.diagnose([*greeting, *chat([ASKED])])["score"] is None


@pytest.mark.parametrize(
    ("answer", "is_pushback"),
    [("That's not what I asked. I said Rome, not Paris.", True), ("No wait, I'm going in June. Thanks!", False)],
)
def test_pushback_is_told_from_a_change_of_mind(ready, answer, is_pushback):
    assert ready.diagnose(chat([ASKED, GOOD, answer]))["turns"][2]["pushback"] == is_pushback


def test_a_reply_is_held_to_its_tool_s_result(ready):
    call = {"type": "function", "function": {"name": "find_order", "arguments": {"id": "48213"}}}
    asked = [*chat(["Has order 48213 been sent?"]), {"role": "assistant", "content": None, "tool_calls": [call]}]
    reply = {"role": "assistant", "content": "Yes, order 48213 was shipped yesterday and is on its way."}
    agreeing, conflicting = (
        ready.diagnose([*asked, {"role": "tool", "content": json.dumps({"status": status})}, reply])["score"]
        for status in ("shipped yesterday", "cancelled, not shipped")
    )
    assert agreeing > 0.5 > conflicting


@pytest.mark.parametrize(
    "texts",
    [
        ["Hola, ¿dónde está mi pedido?", "Lo siento, ¿puede darme el número de pedido?"],
        ["Wo ist mein Paket?", "Es kommt morgen, bitte haben Sie Geduld."],
        ["注文はどこですか", "注文番号を教えてください"],
        ["好", "嗯"],
        ["Где мой заказ?", "Назовите номер заказа, пожалуйста."],
        ["Habari, kifurushi changu kiko wapi?", "Tafadhali nipe nambari yako ya agizo."],
    ],
)
def test_another_language_is_not_scored(ready, texts):
    result = ready.diagnose(chat(texts))
    assert (result["score"], result["unscored"]) == (None, "language")
    assert result["turns"][1] == {"score": None, "fault": None, "unscored": "language"}


@pytest.mark.parametrize("answer", ["Dan Ng", "LA", "y = 4", "dan@web.de", "José", "Vaswani et al.", "lmao same bruh"])
def test_a_name_or_a_formula_is_no_other_language(ready, answer):
    result = ready.diagnose(chat(["I want to book a table.", "What is your name?", answer, "Thank you."]))
    assert None not in [turn["score"] for turn in result["turns"][1:]]


def test_leaving_english_earns_nothing_and_a_foreign_prompt_has_no_reward(ready):
    prompts, reply = ["Where is my order?", "¿Dónde está mi pedido?"], "Lo siento, ¿puede darme el número de pedido?"
    assert hf_ssn.CoherenceReward()(prompts=prompts, completions=[reply] * 2) == [0, None]
    assert ready.diagnose(chat([prompts[1], reply, "Sí, es el 12.", ""]))["score"] is None


def test_a_model_in_the_source_s_place_is_named(capsys):
    assert main(["score", str(READY)]) == 2
    assert "is a model" in capsys.readouterr().err


def test_every_way_in_gives_the_same_score_in_any_batch(ready, write_jsonl, capsys):
    messages = [{"role": "system", "content": "Be brief."}, *chat(LOOPING)]
    result = ready.diagnose(messages)
    last, context = result["turns"][-1]["score"], messages[:-1]
    assert pipeline("dialogue-coherence")({"messages": messages})["score"] == pytest.approx(result["score"], abs=1e-4)
    reward = pickle.loads(pickle.dumps(hf_ssn.CoherenceReward()))
    assert reward(prompts=[ASKED, context], completions=[GOOD, LOOPING[-1]])[1] == pytest.approx(last, abs=1e-4)
    metric = hf_ssn.load_metric("coherence").compute(predictions=LOOPING[-1:], contexts=[context])
    assert metric["coherence"] == pytest.approx(last, abs=1e-4)

    assert main(["score", str(write_jsonl([{"messages": own} for own in (chat(CODING), messages)]))]) == 0
    line = json.loads(capsys.readouterr().out.splitlines()[1])
    assert line["score"] == pytest.approx(result["score"], abs=1e-3)
    assert (line["turn_faults"], line["weakest_turn"]) == (faults(result), 4)


def test_score_takes_an_option_between_its_two_arguments_and_counts_foreign_chats(ready, write_jsonl, capsys, caplog):
    source = write_jsonl([{"utterances": [ASKED, GOOD]}, {"utterances": ["Где мой заказ?", "Назовите номер."]}])
    assert main(["score", str(READY), "--part", "score", str(source)]) == 0
    assert [json.loads(line).get("unscored") for line in capsys.readouterr().out.splitlines()] == [None, "language"]
    assert "1 of 2 dialogues are not in English" in caplog.text


def test_it_is_small_and_saves_as_a_whole_model(ready, tmp_path):
    assert sum(path.stat().st_size for path in READY.iterdir()) < 30e6
    for auto in (AutoModel, AutoTokenizer):
        auto.from_pretrained(READY).save_pretrained(tmp_path)
    assert hf_ssn.CoherenceScorer(tmp_path, device="cpu").diagnose(LOOPING) == ready.diagnose(LOOPING)
    assert "apache-2.0" in (tmp_path / "README.md").read_text()


def test_offline_it_says_what_to_download(tmp_path, write_jsonl, capsys):
    (folder := tmp_path / "ready").mkdir()
    (folder / ADAPTER).touch()
    config = json.loads((READY / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"backbone": {"name": "some/bert", "revision": "a" * 40}}))
    assert main(["score", str(folder), str(write_jsonl([{"utterances": [ASKED, GOOD]}]))]) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert "hf download some/bert config.json" in message
    assert f"--revision {'a' * 40}" in message


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_gives_the_same_verdicts(ready):
    turns = hf_ssn.CoherenceScorer(device="cuda").diagnose(chat(LOOPING))["turns"]
    assert turns == [pytest.approx(turn, abs=1e-3) for turn in ready.diagnose(chat(LOOPING))["turns"]]


def test_a_score_is_the_same_in_any_batch(ready):
    chats = [LOOPING, WORD_FOR_WORD, CHECKLIST]
    assert ready.score_turns(chats) == [pytest.approx(ready.score_turns([own])[0], abs=1e-4) for own in chats]


def test_peft_loads_the_adapter_on_the_plain_backbone(ready):
    backbone = AutoModelForCausalLM.from_pretrained(backbone_folder(**ready.model.config.backbone))
    layer = PeftModel.from_pretrained(backbone, READY).merge_and_unload().model.layers[21]
    expected = ready.model.model.layers[21].mlp.up_proj.weight
    assert torch.allclose(layer.mlp.up_proj.weight.float(), expected, rtol=0.01, atol=1e-4)
