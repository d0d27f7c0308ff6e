import pytest
from transformers import AutoTokenizer

from hf_ssn import train_tokenizer

TEXTS = ["你好，世界。", "Привет, как дела?", "Ça va très bien.", "Well done 👍", "I don't know, it's $5 (or so)."]


@pytest.mark.parametrize("text", [*TEXTS, "नमस्ते 👩‍👩‍👧"])
def test_text_that_training_never_saw_comes_back_whole(tokenizer, text):
    assert tokenizer.decode(tokenizer(text)["input_ids"], skip_special_tokens=True) == text


def test_a_word_level_tokenizer_has_glove_s_words_and_writes_normal_text(tmp_path):
    train_tokenizer(TEXTS, word_level=True).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.tokenize("I don’t know 你好 zebras") == ["I", "do", "n't", "know", "你", "好", "<unk>"]
    assert tokenizer.eos_token_id not in tokenizer("I </s> know")["input_ids"][:-1]
    assert tokenizer.decode(tokenizer(TEXTS)["input_ids"], skip_special_tokens=True) == TEXTS
