"""Labelled turns as batches, their losses, and the lessons that a user's log gives."""

from random import Random

import pytest
import torch
from torch.nn import functional as F
from transformers import TrainingArguments

from hf_ssn.data_scripts.corruptions.base import Chat, Corpus
from hf_ssn.data_scripts.corruptions.lessons import BROKEN, SOUND, corrupted_lessons
from hf_ssn.modeling.speakers import spoken_by
from hf_ssn.modeling.transcripts import Transcriber
from hf_ssn.training.lesson_batches import cases_of, collate_cases, packed, token_count
from hf_ssn.training.lesson_trainer import LessonTrainer, case_losses, with_adapter
from hf_ssn.training.log_lessons import LoggedChat, log_lessons

FORGETS = {"content": "What can I get you?", "grade": 1, "fault": "forgetting", "because": 1}
LESSON = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "A tea, please."},
    {"role": "assistant", "content": "Small or large?", "grade": 4},
    {"role": "user", "content": "Large.", "pushback": False, "others": [{"content": "I said tea!", "pushback": True}]},
    {"role": "assistant", "content": "Here you are.", "grade": 4, "others": [FORGETS]},
]


@pytest.fixture
def tiny(make_causal_ssn):
    return make_causal_ssn()


@pytest.fixture
def cases(tiny):
    return cases_of(Transcriber(tiny.tokenizer, tiny.model.config), [LESSON, LESSON[:3]])


def test_other_replies_share_their_context(cases):
    assert len(cases) == 5
    own = sum(len(case.window[-1].ids) for case in cases) + len(cases[0].window[0].ids)
    assert token_count(cases) <= own


def test_each_loss_is_that_of_its_own_turn(tiny, cases):
    batch = collate_cases([cases])
    output = tiny.model(**batch["inputs"])
    losses, texts = case_losses(output, batch["labels"]), ["A tea, please.", "Small or large?", "Large."]
    dialogues = [
        spoken_by([*texts, reply], ["user", "assistant"] * 2, "Be brief.")
        for reply in ("Here you are.", FORGETS["content"])
    ]
    good, bad = torch.tensor(tiny.score_replies(dialogues)).logit()
    assert losses["sound"][3].item() == pytest.approx(F.softplus(-good).item(), abs=1e-4)
    assert losses["contrast"].tolist() == pytest.approx([0, 0, 0, 0, F.softplus(bad - good).item()], abs=1e-4)
    assert [own.nonzero()[:, 0].tolist() for own in map(losses.get, ("pushback", "fault", "because"))] == [
        [1, 2],
        [4],
        [4],
    ]
    assert batch["labels"]["because"][4] == 0  # The user's first message.


def test_packing_loses_no_case(cases):
    assert [case for row in packed([cases, cases[:2], cases], 20) for case in row] == [*cases, *cases[:2], *cases]


@pytest.mark.parametrize("bf16", [False, True])
def test_an_adapter_learns_a_lesson_and_leaves_the_backbone_alone(tiny, cases, tmp_path, bf16):
    before = {name: own.clone() for name, own in tiny.model.model.named_parameters()}
    args = TrainingArguments(tmp_path, use_cpu=True, bf16=bf16, max_steps=40, learning_rate=0.02, save_strategy="no")
    trainer = LessonTrainer(with_adapter(tiny.model), args, train_dataset=[cases], eval_dataset=[cases])
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.2
    with torch.autocast("cpu", enabled=bf16):
        assert tiny.diagnose([*LESSON[:4], LESSON[4] | FORGETS])["turns"][-1]["fault"] == "forgetting"
    after = {name.replace(".base_layer", ""): own for name, own in tiny.model.model.named_parameters()}
    assert all(torch.equal(after[name], own.to(after[name].dtype)) for name, own in before.items())


def test_saving_an_adapter_asks_the_hub_nothing(tiny, cases, tmp_path, hub):
    tiny.model.name_or_path = "someone/scorer"
    args = TrainingArguments(tmp_path, use_cpu=True, max_steps=1)
    LessonTrainer(with_adapter(tiny.model), args, train_dataset=[cases]).train()
    assert (tmp_path / "checkpoint-1/adapter_model.safetensors").exists() and hub.asked == []


def test_a_corruption_stands_beside_the_true_turn(data):
    chats = list(map(Chat.of, data["train"]["utterances"], data["train"]["speakers"]))
    found = list(corrupted_lessons(Corpus.of(chats), chats, Random(0)))
    assert sum(map(len, found)) > len(chats)
    for chat, lessons in zip(chats, found, strict=True):
        for *context, reply in lessons:
            [other] = reply["others"]
            assert (reply["grade"], other["grade"]) == (SOUND, BROKEN)
            assert reply["content"] == chat[len(context)].text != other["content"]


@pytest.mark.parametrize(
    ("broken", "is_broken", "grades"),
    [
        ({}, None, [None, None]),
        ({3: True}, True, [None, BROKEN]),
        ({}, False, [SOUND, SOUND]),
        ({1: False}, True, [SOUND, BROKEN]),
    ],
)
def test_a_log_s_turn_has_its_user_s_label_or_else_the_teacher_s_score(tiny, broken, is_broken, grades):
    texts = spoken_by(["A tea, please.", "Small or large?", "Large.", "Here you are."], ["user", "assistant"] * 2)
    [[whole, *corrupted]] = log_lessons(tiny, [LoggedChat(texts, broken, is_broken)], Random(0))
    assert [message.get("grade") for message in whole[1::2]] == grades
    assert whole[2]["score"] == pytest.approx(tiny.score_turns([texts])[0][2])
    assert all(whole[len(lesson) - 1].get("grade") != BROKEN for lesson in corrupted)


def test_a_label_on_any_message_of_a_turn_is_learned_at_its_end(tiny):
    texts = spoken_by(["A tea, please.", "Good morning.", "Small or large?"], ["user", "assistant", "assistant"])
    [[whole, *_]] = log_lessons(tiny, [LoggedChat(texts, {1: True}, None)], Random(0))
    assert [message.get("grade", message.get("score")) for message in whole] == [None, None, BROKEN]
