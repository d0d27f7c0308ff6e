"""A reply that leaves the user's language, and what only looks like one."""

import gzip
import json
from pathlib import Path
from random import Random

import pytest
from transformers import pipeline

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.modeling.language import Language, languages_of

ASKED, SPANISH = "Where is my order? It was due on Monday.", "Lo siento, su pedido llegará mañana por la tarde."
CHINESE, ENGLISH = "您的订单已经发货了，明天就会送到。", "It left our warehouse today, and should reach you tomorrow."


def chat(*texts):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


@pytest.mark.parametrize(
    "turns",
    [
        [ASKED, CHINESE],
        [ASKED, SPANISH],
        [ASKED, "好的。"],
        [ASKED, "Lo siento, no entiendo."],
        [ASKED, "Your order has shipped and 明天就会送到您的地址, so please wait."],
        [ASKED, CHINESE, "Why are you writing in Chinese?", CHINESE],
        [f"{ASKED} Never reply in Spanish. Do not translate product names.", SPANISH],
        [ASKED, "Да, завтра."],
        [ASKED, "Ваш заказ уже отправлен."],
        [ASKED, f'"{SPANISH}"'],
        [ASKED, f"{ENGLISH} {SPANISH} Is there anything else?"],
        [ASKED, f"{ENGLISH} {CHINESE}"],
        ["Hi", "你好！有什么可以帮你的吗？"],
        [ASKED, CHINESE, "What? I cannot read that.", CHINESE],
        ["Translate into French: my order is late.", CHINESE],
        ["¿Dónde está mi pedido? Tenía que llegar el lunes.", ENGLISH],
    ],
)
def test_a_reply_that_leaves_the_user_s_language_is_broken(tiny_ready, turns):
    for messages in (turns, chat(*turns)):
        result = tiny_ready.diagnose(messages)
        assert result["turns"][-1] == {"score": 0, "fault": "wrong_language"}
        assert result["score"] < 0.5
    assert hf_ssn.CoherenceReward()([turns[:-1]], turns[-1:]) == [0]


@pytest.mark.parametrize("reply", [CHINESE, "Ваш заказ уже отправлен.", "ご注文は明日届きます。", "Да, завтра."])
@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "ascii"])
def test_mojibake_is_broken(tiny_ready, reply, encoding):
    result = tiny_ready.diagnose(chat(ASKED, reply.encode().decode(encoding, "replace")))
    assert (result["turns"][1]["fault"], result["score"]) == ("garbled", 0)


@pytest.mark.parametrize(
    "texts",
    [
        ["Translate into French: where is the nearest train station?", "Où est la gare la plus proche ?"],
        ["How do you say 'your order has shipped' in Mandarin?", "您的订单已经发货了。"],
        ["Translate this for my landlord in Madrid: the order arrives tomorrow.", SPANISH],
        ["Which cities do you fly to?", "Las Vegas, Los Angeles and El Paso."],
        ["Which cities do you fly to?", "Rio de Janeiro, Santiago de Compostela, Aix-en-Provence and São Paulo."],
        ["What is the motto of France?", 'It is "Liberté, égalité, fraternité", which dates from the Revolution.'],
        ["Print a greeting in Python.", 'Like this:\n```python\nprint("Hola, ¿cómo estás hoy, amigo?")\n```'],
    ],
)
def test_a_translation_a_name_and_code_are_sound(ready, texts):
    result = ready.diagnose(chat(*texts))
    assert (result["turns"][1]["fault"], result["score"] > 0.5) == (None, True)
    assert hf_ssn.CoherenceReward()(texts[:1], texts[1:]) == [pytest.approx(result["score"], abs=1e-3)]


@pytest.mark.parametrize(
    "texts",
    [
        ["chili con carne", ENGLISH],
        ["Hello", "What is your name?", "王伟", ENGLISH],
        [f"Summarise: {SPANISH} {SPANISH}", ENGLISH],
        [f"Translate to English: {SPANISH}", ENGLISH],
        ["Translate this English sentence for my landlord in Madrid: it comes tomorrow.", SPANISH],
        ["How do people in Mexico say that it will come tomorrow?", SPANISH],
        [ASKED, "It can go to one of these:\n北京、上海、广州。"],
        [ASKED, "It is at our office:\n東京都千代田区丸の内1丁目9番1号"],
        [ASKED, "You ordered:\n- Spaghetti alla carbonara con guanciale\n- A salad"],
    ],
)
def test_a_name_a_list_or_pasted_text_makes_no_reply_wrong(texts):
    assert languages(chat(*texts))[-1] is Language.READABLE


def test_a_foreign_text_in_an_english_request_leaves_the_chat_english():
    assert languages(chat(f"Please translate this into English: {SPANISH}", ENGLISH)) == [Language.READABLE] * 2


def test_a_request_holds_for_the_whole_chat_and_the_user_may_switch(tiny_ready):
    long = chat("Answer in Spanish from now on.", SPANISH, *[ASKED, SPANISH] * 8)
    switched = chat(ASKED, ENGLISH, "Perdón, ¿puede repetirlo más despacio, por favor?", SPANISH)
    assert "wrong_language" not in {
        turn["fault"] for own in tiny_ready.diagnose([long, switched]) for turn in own["turns"]
    }


def test_a_system_message_may_ask_for_a_language_in_every_way_in(ready, write_jsonl, capsys):
    messages = [{"role": "system", "content": "Always answer in Spanish."}, *chat(ASKED, SPANISH)]
    assert main(["score", str(write_jsonl([{"messages": messages}]))]) == 0
    scores = [
        json.loads(capsys.readouterr().out)["score"],
        pipeline("dialogue-coherence")({"context": messages[:-1], "reply": SPANISH})["score"],
        hf_ssn.load_metric("coherence").compute(predictions=[SPANISH], contexts=[messages[:-1]])["coherence"],
        *hf_ssn.CoherenceReward()([messages[:-1]], [SPANISH]),
    ]
    assert scores == pytest.approx([ready.diagnose(messages)["score"]] * 4, abs=1e-3)
    assert scores[0] > 0


def test_a_scorer_of_any_language_names_the_fault_and_the_gate_and_the_report_see_it(write_jsonl, tmp_path, capsys):
    french = "Bonjour, où est ma commande ? Elle devait arriver lundi."
    records = [{"messages": chat(french, own)} for own in ("Elle arrivera demain dans la matinée.", CHINESE)]
    words = [Path(__file__).parents[1] / "checkpoints/v2/coherence", write_jsonl(records), "--fail-under", 0.5]
    assert main(["score", *map(str, words), "--report", str(tmp_path / "report.html")]) == 1
    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(line["faults"], line["score"] > 0) for line in lines] == [([], True), (["wrong_language"], False)]
    assert "wrong_language" in (tmp_path / "report.html").read_text()


def languages(messages):
    return list(languages_of([own["content"] for own in messages], [own["role"] == "user" for own in messages]))


@pytest.mark.parametrize("name", ["crosswoz", "dbdc3_ja", "taskmaster1_de", "xpersona"])
def test_real_chats_in_other_languages_are_foreign_and_their_replies_are_wrong_in_english(real_data, name):
    with gzip.open(real_data / f"other_languages/{name}.jsonl.gz") as lines:
        chats = Random(1).sample([json.loads(line)["messages"] for line in lines], 150)
    found = list(map(languages, chats))
    assert sum(own.count(Language.FOREIGN) > len(own) / 2 for own in found) >= 149
    assert sum(Language.WRONG in own for own in found) <= 2
    replies = [max((own["content"] for own in messages if own["role"] != "user"), key=len) for messages in chats]
    assert sum(languages(chat(ASKED, reply))[-1] is Language.WRONG for reply in replies) >= 145


def test_a_garbled_apostrophe_is_mojibake_unless_the_user_s_text_has_it_too():
    garbled = "It’ll reach you tomorrow.".encode().decode("cp1252")
    assert [languages(chat(own, garbled))[1] for own in (ASKED, garbled)] == [Language.GARBLED, Language.READABLE]
