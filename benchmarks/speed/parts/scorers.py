"""What an engineer might use in place of the ready scorer."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial

import torch
from transformers import AutoModel

from hf_ssn.modeling.devices import has_bfloat16
from hf_ssn.modeling.encoding import pad
from hf_ssn.modeling.loading import load_encoder, on_best_device
from hf_ssn.modeling.modeling_causal_ssn import CausalSSN
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.transcripts import Window, window_ids
from hf_ssn.modeling.verdicts import Verdict

QUESTION = "Is the last message a sensible and relevant reply to the dialogue? Answer Yes or No."
JUDGED_TURNS = 4
TOKENS_PER_BATCH = 2048


def _read_plainly(model: CausalSSN, windows: Sequence[Window]) -> Iterator[Verdict]:
    """One pass for each run of windows that extend one another, which is a whole chat unless that is long."""
    start = 0
    for end, window in enumerate(windows, 1):
        if end < len(windows) and windows[end][: len(window)] == window:
            continue
        ids = torch.tensor([window_ids(window)], device=model.device)
        ends = torch.tensor([len(turn.ids) for turn in window], device=model.device).cumsum(0)
        starts = ends - ends.new_tensor([len(turn.line) for turn in window])
        places = torch.arange(ids.shape[1], device=model.device)
        states = model.model(ids, use_cache=False).last_hidden_state[0]
        output = model.heads(states, (places >= starts[:, None]) & (places < ends[:, None]), ends - 1)
        scores = output.sound_logits.sigmoid().tolist()
        yield from (Verdict({"score": scores[len(own) - 1]}) for own in windows[start:end])
        start = end


def in_plain_transformers(scorer: Scorer, dtype: torch.dtype) -> Scorer:
    """The same weights and heads. A stock decoder reads each chat in one pass."""
    model = deepcopy(scorer.model)
    model.model = (
        AutoModel.from_config(model.model.config, dtype=dtype, attn_implementation="sdpa").to(model.device).eval()
    )
    model.model.load_state_dict(scorer.model.model.state_dict())
    model.judge_windows = partial(_read_plainly, model)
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
