"""What an engineer might use in place of the ready scorer."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModel

from hf_ssn.modeling.devices import has_bfloat16
from hf_ssn.modeling.encoding import pad
from hf_ssn.modeling.loading import load_encoder, on_best_device
from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.modeling.scorer import Scorer

SENTENCES_PER_BATCH = (32, 1024)
"""On a CPU, and elsewhere."""
QUESTION = "Is the last message a sensible and relevant reply to the dialogue? Answer Yes or No."
JUDGED_TURNS = 4
TOKENS_PER_BATCH = 2048


def _read_plainly(model: DiagnosingSSN, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
    order, vectors, tokens = attention_mask.sum(dim=1).argsort(descending=True), [], []
    for rows in order.split(SENTENCES_PER_BATCH[not input_ids.is_cpu]):
        longest = int(attention_mask[rows[0]].sum())
        ids, mask = input_ids[rows, :longest], attention_mask[rows, :longest]
        states = model.backbone(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        vectors.append(F.normalize((states * mask[..., None]).sum(dim=1), dim=1))
        tokens.append(F.pad(model.token_head(states), (0, 0, 0, input_ids.shape[1] - longest)))
    return torch.cat(vectors)[order.argsort()], torch.cat(tokens)[order.argsort()]


def in_plain_transformers(scorer: Scorer, dtype: torch.dtype) -> Scorer:
    """The same weights and heads. A stock encoder reads each distinct sentence once, in sorted batches."""
    model = deepcopy(scorer.model)
    model.backbone = AutoModel.from_config(model.backbone.config).to(model.device, dtype).eval()
    model.backbone.load_state_dict(scorer.model.backbone.state_dict())
    model.read_sentences = partial(_read_plainly, model)
    return Scorer(model, scorer.tokenizer)


class PromptedChatModel:
    """Gives a dialogue's last utterance the log-odds of "Yes", in one pass, in sorted batches and in bfloat16."""

    def __init__(self, name: str) -> None:
        self.model, self.tokenizer = on_best_device(*load_encoder(name, generates=True))
        self.model.to(torch.bfloat16 if has_bfloat16() else torch.float32)

    def _ids(self, dialogue: Sequence[str]) -> list[int]:
        newest = dialogue[-JUDGED_TURNS:]
        lines = [f"{'AB'[(len(newest) - place) % 2]}: {text}" for place, text in enumerate(newest)]
        asked = [{"role": "user", "content": "\n".join([*lines, "", QUESTION])}]
        return self.tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]

    @torch.inference_mode()
    def __call__(self, dialogues: Sequence[Sequence[str]]) -> list[float]:
        rows, model, odds = list(map(self._ids, dialogues)), self.model, dict[int, float]()
        answers = [ids[0] for ids in self.tokenizer(["Yes", "No"], add_special_tokens=False)["input_ids"]]
        waiting = sorted(range(len(rows)), key=lambda row: -len(rows[row]))
        while waiting:
            size = max(1, TOKENS_PER_BATCH // len(rows[waiting[0]]))
            batch, waiting = waiting[:size], waiting[size:]
            ids, mask = pad([rows[row] for row in batch], 0)  # On the right, where a causal model needs no mask.
            states = model.base_model(ids.to(model.device), use_cache=False).last_hidden_state
            last = states[range(len(batch)), mask.sum(dim=1) - 1].float()
            yes, no = model.get_output_embeddings().weight[answers].float() @ last.T
            odds.update(zip(batch, (yes - no).tolist(), strict=True))
        return [odds[row] for row in range(len(rows))]
