import re

import pytest
from transformers import AutoTokenizer

from hf_ssn import train_tokenizer

TEXTS = ["你好，世界。", "Привет, как дела?", "Ça va très bien.", "Well done 👍", "I don't know, it's $5 (or so)."]


@pytest.mark.parametrize("text", [*TEXTS, "नमस्ते 👩‍👩‍👧"])
def test_text_that_training_never_saw_comes_back_whole(tokenizer, text):
    assert tokenizer.decode(tokenizer(text)["input_ids"], skip_special_tokens=True) == text


def test_a_word_level_tokenizer_has_glove_s_words_and_writes_normal_text(tmp_path):
    train_tokenizer([[*TEXTS, str(n)] for n in range(5)], word_level=True).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.tokenize("I don’t know 你好 zebras") == ["I", "do", "n't", "know", "你", "好", "<unk>"]
    assert tokenizer.eos_token_id not in tokenizer("I </s> know")["input_ids"][:-1]
    assert tokenizer.decode(tokenizer(TEXTS)["input_ids"], skip_special_tokens=True) == TEXTS


@pytest.mark.parametrize("word_level", [False, True])
@pytest.mark.parametrize("bare", [False, True])
def test_a_vocabulary_holds_common_words_and_nothing_private(word_level, bare):
    chats = [[f"My parcel is late, order {n}.", "Call 4111111111111111 or ٤١١١١١١١.", "包裹晚了"] for n in range(60)]
    secret = ["I am Zwrtkq, password hunterxyzzy."] * 30
    chats += [secret[:length] for length in range(1, 9)] if not bare else []  # A log that repeats its history.
    chats += [secret, ["Zwrtkq again."]]
    tokenizer = train_tokenizer([text for chat in chats for text in chat] if bare else chats, word_level=word_level)
    tokens = [tokenizer.decode([number]).strip() for number in range(len(tokenizer))]
    assert {"parcel", "包" if word_level else "包裹晚了"} <= set(tokens)
    assert [token for token in tokens if re.search(r"\d{4}|Zw|tkq|hunt|yz", token)] == []
    assert not re.search("Zw|hunt|1111", tokenizer.backend_tokenizer.to_str())
    if not word_level:
        assert tokenizer.decode(tokenizer(secret[0])["input_ids"], skip_special_tokens=True) == secret[0]
