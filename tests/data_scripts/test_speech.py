"""What is not speech, as the readers, the pipelines and the reward all take it."""

import pytest
import transformers

from hf_ssn import CoherenceReward
from hf_ssn.modeling.prompts import Prompt

THOUGHTS = [
    "<think>\nHm.\n</think>\n\nTwo.",
    "Hm, so.\n</think>\nTwo.",
    "<thinking>Hm.</thinking> <think>More.</think>Two.",
    "[THINK]Hm.[/THINK]Two.",
    "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Two.<|return|>",
]


@pytest.mark.parametrize("text", THOUGHTS)
def test_reasoning_is_not_speech(load, text):
    chat = [{"role": "user", "content": "Bikes?"}, {"role": "assistant", "content": text}]
    assert (
        Prompt.parse({"context": chat}).context
        == Prompt.parse({"context": ["Bikes?", text]}).context
        == ["Bikes?", "Two."]
    )
    for records in ([{"messages": chat}], [{"chat": 1, **message} for message in chat]):
        assert load("a.jsonl", records)[1] == [["user: Bikes?", "assistant: Two."]]


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("user", "<think>What does this do?</think> Tell me."),
        ("assistant", "It goes between `<think>` and `</think>`."),
        ("assistant", "It ends with </think> there."),
        ("user", "She left the group."),
        ("user", "[image] of what?"),
    ],
)
def test_text_that_only_looks_like_markup_stays(load, role, text):
    chat = [{"role": role, "content": text}]
    assert (Prompt.parse({"context": chat}).context, load("a.jsonl", [{"messages": chat}])[1]) == (
        [text],
        [[f"{role}: {text}"]],
    )


def test_the_pipelines_context_has_no_tools_notices_or_placeholders():
    context = [
        {"role": "user", "content": "<Media omitted>"},
        {"role": "user", "parts": [{"text": "Bikes?"}]},
        {"type": "function_call", "name": "stock"},
        {"role": "assistant", "content": "<tool_call>{}</tool_call>"},
        {"role": "assistant", "content": "Sam has joined the chat"},
        {"role": "assistant"},
    ]
    assert Prompt.parse({"context": context}).context == ["Bikes?", ""]


def test_a_completion_is_scored_without_its_reasoning(scorer_folder):
    completions = ["Two.", THOUGHTS[0], [{"role": "assistant", "content": THOUGHTS[1]}], "<think>Hm, never ending"]
    plain, *others, unfinished = CoherenceReward(scorer_folder)(["Bikes?"] * 4, completions)
    assert (others, unfinished) == (pytest.approx([plain] * 2), 0)
    assert CoherenceReward(scorer_folder)(["Bikes?"], ["<tool_call>{}</tool_call>"]) == [None]
    pipe = transformers.pipeline("dialogue-coherence", str(scorer_folder))
    assert pipe({"context": ["Bikes?"], "reply": THOUGHTS[0]})["score"] == pytest.approx(plain)
