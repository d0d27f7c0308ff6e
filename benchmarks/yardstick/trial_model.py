"""A causal transformer that reads a chat once, with a grade and a pushback head: enough to compare kinds of lessons."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

from hf_ssn.modeling.devices import has_bfloat16
from hf_ssn.modeling.prefix_tree import Tree
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.notation import SOUND, Label

HEAD_TOKENS, TAIL_TOKENS = 72, 40
"""Of a longer message, only this much of its start and of its end is read."""
MOST_TOKENS = 1400
"""Of a training chat with its other replies. What does not fit is left out."""
GRADE, PUSHBACK = 0, 1


class Example(NamedTuple):
    """A chat with its other replies. Each of the `spans` is a labelled message's places in the tree."""

    tree: Tree
    spans: list[list[int]]
    heads: list[int]
    targets: list[float]


class TrialScorer(nn.Module):
    """The lowest `layers` of the backbone, of which the upper half learn. Heads read a turn's mean and last state."""

    def __init__(self, backbone: str, layers: int) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(backbone)
        options = {"use_kernels": False, "attn_implementation": "eager"}  # A CPU's fused attention is slow in bfloat16.
        self.backbone = AutoModel.from_pretrained(backbone, dtype=torch.float32, **options)
        self.backbone.layers = self.backbone.layers[:layers]
        self.backbone.requires_grad_(False).layers[layers // 2 :].requires_grad_(True)
        for module in self.backbone.layers[: layers // 2].modules():
            if isinstance(module, nn.Linear) and has_bfloat16():
                module.to(torch.bfloat16)  # Or autocast would convert it for each chat.
        self.heads = nn.Linear(2 * self.backbone.config.hidden_size, 2)
        nn.init.zeros_(self.heads.weight)
        self._text_ids = lru_cache(maxsize=4096)(self._text_ids)  # type: ignore[method-assign]

    def _text_ids(self, role: str, text: str) -> list[int]:
        ids = self.tokenizer(f"{role}: {text}", add_special_tokens=False, split_special_tokens=True, verbose=False)
        kept = ids["input_ids"]
        kept[HEAD_TOKENS:-TAIL_TOKENS] = []
        return [*kept, self.tokenizer.eos_token_id]

    def ids(self, message: Label) -> list[int]:
        calls = [call["function"] for call in message.get("tool_calls") or ()]
        return self._text_ids(message["role"], json.dumps(calls) if calls else message["content"] or "")

    def _labelled(self, lesson: Chat) -> Iterator[tuple[list[int], int, int, float]]:
        """For each label: the ids up to its message's end, that message's length, the head, and the target."""
        context: list[int] = []
        for message in lesson["messages"]:
            for own in (message, *(message | other for other in message.get("others", ()))):
                ids = self.ids(own)
                if "grade" in own:
                    yield context + ids, len(ids), GRADE, own["grade"] / SOUND
                elif "pushback" in own and context:
                    yield context + ids, len(ids), PUSHBACK, float(own["pushback"])
            context = context + self.ids(message)

    def example(self, lessons: Sequence[Chat]) -> Example:
        """One tree of a chat's lessons. A rewrite whose change lies in the unread middle of a message is left out."""
        found, seen = Example(Tree(), [], [], []), set()
        for sequence, length, head, target in (own for lesson in lessons for own in self._labelled(lesson)):
            if tuple(sequence) not in seen and len(found.tree.ids) + found.tree.new_tokens(sequence) <= MOST_TOKENS:
                seen.add(tuple(sequence))
                found.tree.add(sequence)
                found.spans.append(found.tree.paths[-1][-length:])
                found.heads.append(head)
                found.targets.append(target)
        return found

    def forward(self, ids: list[int], spans: Sequence[Sequence[int]], **inputs: Tensor) -> Tensor:
        """Logits [spans, 2]."""
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16()):
            states = self.backbone(torch.tensor([ids]), use_cache=False, **inputs).last_hidden_state[0].float()
        features = torch.stack([torch.cat([states[list(span)].mean(dim=0), states[span[-1]]]) for span in spans])
        return self.heads(F.layer_norm(features, features.shape[1:]))

    def loss(self, example: Example) -> Tensor:
        """The sum over its labels."""
        tree = example.tree
        mask = torch.where(tree.ancestors(), 0.0, -torch.inf)
        inputs = {"attention_mask": mask[None, None], "position_ids": torch.tensor([tree.depths])}
        logits = self(tree.ids, example.spans, **inputs).gather(1, torch.tensor(example.heads)[:, None])[:, 0]
        return F.binary_cross_entropy_with_logits(logits, torch.tensor(example.targets), reduction="sum")

    @torch.no_grad()
    def probabilities(self, messages: Sequence[Label]) -> Any:
        """[messages, 2]: each one's grade as a share of the best, and the probability that it is pushback."""
        ids, spans = list[int](), []
        for own in map(self.ids, messages):
            spans.append(range(len(ids), len(ids) + len(own)))
            ids += own
        return self(ids, spans).sigmoid().numpy()
