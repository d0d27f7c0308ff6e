"""A prompted Flan-T5 as a judge of replies. It shares no weights and no training with the ready scorer."""

from collections.abc import Sequence

import torch
from tqdm.auto import tqdm
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_ssn.modeling.devices import best_device, has_bfloat16

QUESTION = "Is the response a sensible and relevant reply to the dialogue? Yes or No?"
TURNS = 4
BATCH = 12


def _asked(dialogue: Sequence[str]) -> str:
    newest = dialogue[-TURNS:]
    *context, reply = (f"{'AB'[(len(newest) - place) % 2]}: {text}" for place, text in enumerate(newest))
    return "\n".join(["Dialogue:", *context, "Response:", reply, QUESTION])


class PromptedJudge:
    """Gives a dialogue's last utterance the log-odds of "Yes". `known` keeps them, by the question's text."""

    def __init__(self, name: str, known: dict[str, float]) -> None:
        dtype = torch.bfloat16 if has_bfloat16() else torch.float32
        self.model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=dtype).to(best_device())
        self.tokenizer, self.known = AutoTokenizer.from_pretrained(name), known

    @torch.inference_mode()
    def __call__(self, dialogues: Sequence[Sequence[str]]) -> list[float]:
        texts, model = list(map(_asked, dialogues)), self.model
        new = sorted(set(texts) - self.known.keys(), key=lambda text: (len(text), text))
        yes, no = (ids[0] for ids in self.tokenizer(["Yes", "No"])["input_ids"])
        for start in tqdm(range(0, len(new), BATCH), desc="Judging", leave=False):
            batch = new[start : start + BATCH]
            inputs = self.tokenizer(batch, padding=True, return_tensors="pt", verbose=False).to(model.device)
            first = torch.full((len(batch), 1), model.config.decoder_start_token_id, device=model.device)
            logits = model(**inputs, decoder_input_ids=first, use_cache=False).logits[:, 0].float()
            self.known.update(zip(batch, (logits[:, yes] - logits[:, no]).tolist(), strict=True))
        return [self.known[text] for text in texts]
