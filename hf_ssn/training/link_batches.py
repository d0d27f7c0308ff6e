"""The batches from which a `DiagnosingSSN` learns its links, and to tell garbled sentences."""

from collections.abc import Sequence
from random import Random

import torch
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.corruptions import CORRUPTIONS
from hf_ssn.data_scripts.corruptions.base import Chat, Corpus
from hf_ssn.data_scripts.corruptions.phrases import PHRASES
from hf_ssn.data_scripts.corruptions.planting import restyled
from hf_ssn.data_scripts.splits import text_key
from hf_ssn.data_scripts.windows import Window
from hf_ssn.modeling.links import encode_links
from hf_ssn.modeling.sentences import encode_texts, sentences
from hf_ssn.training.collators import SHORTENED_SHARE, Batch

GARBLED_SHARE = 0.12
STOCK_A_BATCH = 3


class LinkCollator:
    """Windows to the inputs of `DiagnosingSSN.forward`. A term is a reply.

    A reply's rivals in topic are the messages of the batch's other dialogues. Its rivals in order are the later
    messages of its own, and the earlier ones that its context leaves out.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, context_window: int, order: bool) -> None:
        self.tokenizer, self.context_window, self.order = tokenizer, context_window, order

    def _garbled(self, chats: Sequence[Chat], rng: Random) -> list[str]:
        corpus = Corpus.of(chats)
        kinds = [kind(corpus) for kind in CORRUPTIONS if kind.fault == "garbled"]
        made = []
        for texts in corpus.dialogues:
            for turn in range(1, len(texts)):
                if rng.random() < GARBLED_SHARE:
                    kind = rng.choices(kinds, [kind.weight for kind in kinds])[0]
                    made.append(kind([texts[turn - 1], rng.choice(sentences(texts[turn]))], 1, rng))
        return [text for text in made if text]

    def __call__(self, rows: Sequence[Window]) -> Batch:
        rng = Random(rows[0].seed)
        chats = [restyled(Chat.of(row.utterances, row.speakers), Random(row.seed), shorten=True) for row in rows]
        sound = [*(said.text for chat in chats for said in chat), *rng.sample(PHRASES["stock"], STOCK_A_BATCH)]
        inputs, row_of = encode_texts(self.tokenizer, [*sound, *self._garbled(chats, rng)])
        is_sound = torch.arange(len(row_of)) < len(set(sound))
        keys: dict[bytes, int] = {}
        wordings = torch.tensor([keys.setdefault(text_key([text]), len(keys)) for text in row_of])
        links, rivals, terms = [], [], []
        for chat, row in zip(chats, rows, strict=True):
            same = wordings[[row_of[said.text] for said in chat], None] == wordings
            own = same.any(dim=0)
            texts, speakers = chat.utterances, chat.speakers
            turns = range(0 if row.opens else 1, len(chat))
            for turn in turns:
                # Callers often have only the last utterance or two, from the middle of a dialogue.
                reach = rng.randint(1, 2) if rng.random() < SHORTENED_SHARE else self.context_window
                shown = slice(max(0, turn - reach), turn + 1)
                links.append((texts[shown], speakers[shown]))
                misplaced = own & ~same[shown].any(dim=0) & self.order
                rivals.append(torch.stack([is_sound & ~own, misplaced], dim=1))
            terms.append(len(turns))
        inputs |= encode_links(links, row_of) | {"rivals": torch.stack(rivals), "garbled": ~is_sound}
        return {"terms": torch.tensor(terms), "inputs": inputs}
