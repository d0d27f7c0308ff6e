"""The rows of Table 1, which differ in what the MLP reads beside the target, and a rule that reads no text."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

import hf_ssn
from hf_ssn.modeling.encoding import Tokens
from hf_ssn.modeling.modeling_ssn import encode_pairs
from hf_ssn.modeling.triples import NUM_PADDING_PAIRS

ROWS = ("hierarchical LSTM", "none", "two ordered", "two misordered", "one of each")
SWAP = [0, 2, 1]


def text_blind_rule(triples: Tensor, misordered: Tensor) -> float:
    """The accuracy of taking a pair for j if it is padding or in a reference, and of tossing a coin if neither is."""
    moved, references = triples[:, 0, 1:], triples[:, 1:].flatten(1)
    is_j = (moved < 0) | (moved[..., None] == references[:, None]).any(dim=2)
    return float(torch.where(is_j.any(dim=1), (is_j[:, 1] == misordered).float(), 0.5).mean())


class TableModel(nn.Module):
    """An `SSNModel`, whose own MLP serves the rows that have two references."""

    def __init__(
        self, config: hf_ssn.SSNConfig, row: str, sampling: str, tokenizer: PreTrainedTokenizerBase, known: Tokens
    ) -> None:
        super().__init__()
        self.ssn = hf_ssn.SSNModel(config)
        self.row = row
        self.sampling = sampling
        self.tokenizer = tokenizer
        self.known = known
        width = 2 * config.reasoning_hidden_size
        self.history = nn.LSTM(2 * config.pair_hidden_size, width, batch_first=True) if row == ROWS[0] else None
        inputs = 2 * width if self.history else width
        self.mlp = nn.Sequential(
            nn.Linear(inputs, config.mlp_hidden_size), nn.ReLU(), nn.Linear(config.mlp_hidden_size, 1)
        )

    def _histories(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The real pairs before each target's last, [samples, most], and their counts. Strict sampling leaves j out."""
        j, turn = targets[:, 1:].aminmax(dim=1)
        ends = torch.arange(1, int(turn.max()), 2).expand(len(turn), -1)
        shown = (ends < turn[:, None]) & ((ends != j[:, None]) | (self.sampling != "strict"))
        ends = torch.where(shown, ends, -1).gather(1, shown.logical_not().argsort(dim=1, stable=True))
        return torch.cat([torch.full((len(turn), 1), -1), ends], dim=1), shown.sum(dim=1)

    def forward(self, windows: list[list[str]], dialogue_index: Tensor, triples: Tensor) -> Tensor:
        """The logits [samples] of [samples, 3, 3] triples from `sample_triples`."""
        ssn, triples = self.ssn, triples.clone()
        if self.row in ("two ordered", "two misordered"):
            changed = 2 if self.row == "two ordered" else 1
            triples[:, changed] = triples[:, changed, SWAP]
        if self.row in ROWS[2:]:
            inputs = encode_pairs(self.tokenizer, ssn.config, windows, dialogue_index, triples, self.known)
            return ssn(**inputs).logits

        wanted = triples[:, 0]
        if self.history:
            history, lengths = self._histories(wanted)
            wanted = torch.cat([wanted, history], dim=1)
        inputs = encode_pairs(self.tokenizer, ssn.config, windows, dialogue_index, wanted[:, None], self.known)
        rows = inputs.pop("triples")[:, 0] + NUM_PADDING_PAIRS
        pairs = torch.cat([ssn.padding_pairs, ssn.dropout(ssn.pair_encoder(**inputs)[0])])
        features = [ssn.encode_triples(pairs, rows[:, :3])]
        if self.history:
            features.append(self.history(pairs[rows[:, 3:]])[0][torch.arange(len(rows)), lengths])
        return self.mlp(torch.cat(features, dim=1))[:, 0]
