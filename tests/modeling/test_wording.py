import pytest

from hf_ssn.modeling.claims import contradicts
from hf_ssn.modeling.sentences import MAX_CHARACTERS, prose, sentences
from hf_ssn.modeling.speakers import Utterance, speakers_of
from hf_ssn.modeling.wording import FURTHER_REQUEST_SIGN, WORDING_SIGNS, wording_signs


def test_markdown_quotes_and_spacing_make_no_difference():
    plain = ("Ask Dr. Lee.", "It's open", "See link")
    assert sentences("Ask Dr. Lee. It's open\nSee link") == plain
    assert sentences("## Ask  **Dr. Lee.**\r\n\r\n1. It’s `open`\n- See https://example.org/a.b?c") == plain


def test_prose_leaves_out_code_and_tables():
    assert prose("Run `ls`:\n```sh\nls ls ls\n```\n| a | a |\nDone.").split() == ["Run", ":", "Done."]


def test_of_a_huge_message_both_ends_are_read():
    parts = sentences("First. " + "And more. " * MAX_CHARACTERS + "Last.")
    assert (parts[0], parts[-1]) == ("First.", "Last.")
    assert sum(map(len, parts)) <= MAX_CHARACTERS


@pytest.mark.parametrize(
    ("earlier", "reply", "expected"),
    [
        ("I have a dog.", "Well, I don't have any dogs.", True),
        ("I love jazz!", "I hate jazz.", True),
        ("i'm a nurse", "I am not a nurse, sorry.", True),
        ("", "I like art, but I do not like art.", True),
        ("I have a dog.", "I don't have a cat.", False),
        ("I like to read.", "I do not, I like to read.", False),
        ("I'm not done.", "I am done.", False),
        ("I'm going to Leeds.", "I'm not going to Leeds.", False),
        ("I have a dog.", "I don't have a dog?", False),
    ],
)
def test_a_contradiction_denies_the_same_lasting_claim(earlier, reply, expected):
    assert contradicts(reply, [earlier]) == expected


def test_only_a_speaker_s_own_claims_can_be_denied():
    texts = ["I have a dog.", "I don't have a dog."]
    assert [wording_signs(texts, speakers)[0][WORDING_SIGNS - 1 :] for speakers in ("AA", "AB")] == [[1], [0]]


@pytest.mark.parametrize(("heard", "expected"), [("The other one too.", 1), ("I also tried that, it's still down.", 0)])
def test_a_complaint_is_no_further_request(heard, expected):
    assert wording_signs([heard, "Done."], "AB")[0][FURTHER_REQUEST_SIGN] == expected


def test_a_plain_string_answers_the_last_speaker():
    assert speakers_of(["a", "b", "c"]) == ["A", "B", "A"]
    assert speakers_of([Utterance("a", "bot"), Utterance("b", "kim"), Utterance("c", "kim"), "d"])[-1] == "bot"
