"""The tokenizer that the models learn from their training text."""

from collections.abc import Iterable, Sequence
from itertools import chain

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from .hub import keep_private
from .vocabulary import as_dialogues, without_private_tokens

PAD, BOS, EOS = SPECIAL_TOKENS = ["<pad>", "<s>", "</s>"]  # In the order of the configs' default ids.
UNK = "<unk>"

# Words as GloVe has them: `don't` is `do` and `n't`. A Chinese or Japanese character is a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{UNSPACED}]|n't\b|(?<=\w)'\w+|(?:(?!n't\b|[{UNSPACED}])\w)+|\S"
ADDED_SPACE = rf" (?=[.,!?;:%)。、！？，]|n't\b|'\w)|(?<=[($。、！？，]) |(?<=[{UNSPACED}]) (?=[{UNSPACED}])"


def _byte_level(vocab_size: int) -> tuple[Tokenizer, trainers.Trainer]:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = decoders.Sequence([decoders.ByteLevel(), decoders.Replace(Regex("^ "), "")])
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    return tokenizer, trainers.BpeTrainer(
        vocab_size=vocab_size, special_tokens=SPECIAL_TOKENS, initial_alphabet=alphabet, show_progress=False
    )


def _word_level(vocab_size: int) -> tuple[Tokenizer, trainers.Trainer]:
    tokenizer = Tokenizer(models.WordLevel(unk_token=UNK))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(WORD), "removed", invert=True)
    spaced = decoders.WordPiece(cleanup=False)
    tokenizer.decoder = decoders.Sequence([spaced, decoders.Fuse(), decoders.Replace(Regex(ADDED_SPACE), "")])
    return tokenizer, trainers.WordLevelTrainer(
        vocab_size=vocab_size, special_tokens=[*SPECIAL_TOKENS, UNK], show_progress=False
    )


def train_tokenizer(
    texts: Iterable[str | Sequence[str]], vocab_size: int = 4000, lowercase: bool = False, word_level: bool = False
) -> PreTrainedTokenizerFast:
    """Learn a byte-level BPE tokenizer: no text has an unknown token, and decoding gives normally spaced text.

    The vocabulary travels with the model, so it holds no run of four digits, and no token that under five dialogues
    have. It may therefore be smaller than `vocab_size`.

    Args:
        texts: Dialogues, each a list of utterances. Given bare utterances, it counts each 20 in a row as a dialogue.
        word_level: Learn the papers' kind instead: the commonest words, and `<unk>` for the rest.
    """
    dialogues = as_dialogues(texts)
    learned = _learned(chain.from_iterable(dialogues), vocab_size, lowercase, word_level)
    return _for_transformers(without_private_tokens(learned, dialogues), word_level)


def catalogue_tokenizer(texts: Iterable[str]) -> PreTrainedTokenizerFast:
    """Lowercased words, rare ones and numbers included, of text that templates made and no person wrote."""
    return _for_transformers(_learned(texts, 4000, lowercase=True, word_level=True), word_level=True)


def _learned(texts: Iterable[str], vocab_size: int, lowercase: bool, word_level: bool) -> Tokenizer:
    tokenizer, trainer = (_word_level if word_level else _byte_level)(vocab_size)
    steps = [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    steps += [normalizers.Replace("’", "'")] if word_level else []
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Lowercase()] if lowercase else steps)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def _for_transformers(tokenizer: Tokenizer, word_level: bool) -> PreTrainedTokenizerFast:
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {EOS}", pair=f"$A {EOS} $B {EOS}", special_tokens=[(EOS, tokenizer.token_to_id(EOS))]
    )
    wrapped = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        pad_token=PAD,
        bos_token=BOS,
        eos_token=EOS,
        unk_token=UNK if word_level else None,
        split_special_tokens=True,  # A user who types "</s>" has written text, not ended the utterance.
        model_input_names=["input_ids", "attention_mask"],
    )
    return keep_private(wrapped)
