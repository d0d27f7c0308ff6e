"""A causal language model on many sequences at once, where a prefix that they share is computed once.

The sequences become one tree of tokens, which the model reads in one pass: each token attends to its ancestors, and
its position is its depth. So all of a dialogue's replies, or all the samples for one prompt, cost one reading of the
context, and nothing is padded.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import signature
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils.checkpoint import checkpoint
from transformers import DynamicCache, PreTrainedModel
from transformers.pytorch_utils import Conv1D

Ids = Sequence[int]

# The most tokens in a tree, on a CPU and elsewhere. Attention's cost grows with the square of that.
TOKENS_TO_READ = (512, 4096)
TOKENS_TO_CONTINUE = (1024, 4096)
MOST_PATHS = 256
"""Each row that goes on from a tree adds a token to it at every step."""
TREES_IN_MEMORY = 3
"""With more in a batch, their activations are computed again in the backward pass."""
CACHE_NAMES = ("cache", "past_key_values", "cache_params")

_SHARES: WeakKeyDictionary[PreTrainedModel, bool] = WeakKeyDictionary()


class Tree:
    """The tokens of some sequences, each after its parent.

    Attributes:
        paths: For each sequence, the place of each of its tokens in `ids`.
    """

    def __init__(self) -> None:
        self.ids: list[int] = []
        self.depths: list[int] = []
        self.paths: list[list[int]] = []
        self._children: dict[tuple[int, int], int] = {}

    def new_tokens(self, sequence: Ids) -> int:
        node: int | None = -1
        for depth, token in enumerate(sequence):
            if (node := self._children.get((node, token))) is None:  # type: ignore[arg-type]
                return len(sequence) - depth
        return 0

    def add(self, sequence: Ids) -> None:
        path, node = [], -1
        for depth, token in enumerate(sequence):
            if (node := self._children.setdefault((node, token), len(self.ids))) == len(self.ids):
                self.ids.append(token)
                self.depths.append(depth)
            path.append(node)
        self.paths.append(path)

    def ancestors(self) -> Tensor:
        """[tokens, tokens]: true where the second is the first, or comes before it in a sequence."""
        seen = torch.eye(len(self.ids), dtype=torch.bool).numpy()
        for (parent, _), node in self._children.items():
            if parent >= 0:
                seen[node] |= seen[parent]
        return torch.from_numpy(seen)


def trees_of(sequences: Sequence[Ids], most_tokens: int) -> list[Tree]:
    """Neighbours go into one tree. It outgrows `most_tokens`, up to twice, rather than part with a long prefix."""
    trees: list[Tree] = []
    for sequence in sequences:
        new = trees[-1].new_tokens(sequence) if trees else 0
        room = max(most_tokens, len(sequence)) * (2 if 2 * new < len(sequence) else 1)
        if not (trees and most_tokens) or len(trees[-1].ids) + new > room or len(trees[-1].paths) == MOST_PATHS:
            trees.append(Tree())
        trees[-1].add(sequence)
    return trees


@contextmanager
def evaluating(model: PreTrainedModel) -> Iterator[None]:
    """Dropout would make the policy that is trained differ from the one that was sampled."""
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


def end_ids(model: PreTrainedModel) -> list[int]:
    """The tokens at which `generate()` stops."""
    ends = model.generation_config.eos_token_id
    return [ends] if isinstance(ends, int) else list(ends or ())


def autocast_weights(model: PreTrainedModel) -> dict[str, Tensor]:
    """Autocast would convert each frozen weight again at every token, which takes longer than its product."""
    if not torch.is_autocast_enabled(device := model.device.type):
        return {}
    maps = (pair for pair in model.named_modules() if isinstance(pair[1], nn.Linear | Conv1D))
    dtype = torch.get_autocast_dtype(device)
    return {f"{name}.weight": own.weight.to(dtype) for name, own in maps if own.weight.dtype == torch.float32}


class TreeReader:
    """Runs a causal generator on sequences of ids.

    A model that cannot be told what each token attends to, such as a recurrent one, gets them one by one.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        self.model, config = model, model.config
        if model not in _SHARES:
            longest = config.max_context_tokens + config.max_utterance_tokens
            window = getattr(config.get_text_config(), "sliding_window", None)
            by_place = hasattr(config, "window_size")  # GPT-Neo's window counts places in the input, not positions.
            _SHARES[model] = (window or longest) >= longest and not by_place and self._follows_masks()
        self.shares = _SHARES[model]

    @torch.no_grad()
    def _follows_masks(self) -> bool:
        sequences, results = [[1, 2, 2, 2, 2, 2, 2, 2], [1, 3, 4]], []
        for self.shares in (False, True):
            try:
                with torch.autocast(self.model.device.type, enabled=False):
                    results.append(self.logits(sequences, [1, 2]).softmax(dim=1))
            except (IndexError, RuntimeError, TypeError, ValueError) as error:
                if not self.shares or isinstance(error, torch.OutOfMemoryError):
                    raise
                return False
        is_exact = self.model.dtype == torch.float32 and self.model.device.type == "cpu"  # A GPU may round to TF32.
        tolerance = 1e-3 if is_exact else 0.1
        return bool((results[0] - results[1]).abs().sum(dim=1).max() < tolerance)

    def _trees(self, sequences: Sequence[Ids], sizes: tuple[int, int]) -> list[Tree]:
        return trees_of(sequences, sizes[self.model.device.type != "cpu"] if self.shares else 0)

    def _call(
        self, ids: Tensor, depths: Tensor, visible: Tensor, kept: Tensor, weights: Any = None, **options: Any
    ) -> Any:
        """The model's output, with any stand-in `weights`. Its logits are [len(kept), vocabulary]."""
        model, device = self.model, self.model.device
        if self.shares:
            mask = torch.zeros(visible.shape, dtype=model.dtype, device=device)
            mask.masked_fill_(~visible.to(device), torch.finfo(model.dtype).min)
            options |= {"attention_mask": mask[None, None], "position_ids": depths.to(device)[None]}
            options["logits_to_keep"] = kept.to(device)
        options["input_ids"] = ids.to(device)[None]
        output = functional_call(model, weights, (), options, tie_weights=False) if weights else model(**options)
        output.logits = output.logits[0] if self.shares else output.logits[0, kept.to(device)]
        return output

    def _read(self, tree: Tree, kept: Tensor, hidden: bool, then: Callable[[Tensor], Tensor]) -> Tensor:
        with evaluating(self.model):
            inputs = torch.tensor(tree.ids), torch.tensor(tree.depths), tree.ancestors()
            output = self._call(*inputs, kept[:1] if hidden else kept, use_cache=False, output_hidden_states=hidden)
        return then(output.hidden_states[-1][0, kept.to(self.model.device)] if hidden else output.logits.float())

    def _each_tree(self, sequences: Sequence[Ids], counts: Sequence[int]) -> Iterator[tuple[Tree, Tensor, bool]]:
        """With the places of each sequence's last `count` tokens, and whether to spare memory."""
        trees, remaining = self._trees(sequences, TOKENS_TO_READ), iter(counts)
        usual = TOKENS_TO_READ[self.model.device.type != "cpu"]
        spares = torch.is_grad_enabled() and sum(len(tree.ids) for tree in trees) > TREES_IN_MEMORY * usual
        for tree in trees:
            ends = (path[len(path) - next(remaining) :] for path in tree.paths)
            yield tree, torch.tensor(list(chain.from_iterable(ends)), dtype=torch.long), spares

    def logits(self, sequences: Sequence[Ids], counts: Sequence[int], hidden: bool = False) -> Tensor:
        """[sum of counts, vocabulary]: what follows each sequence's last `count` tokens. Or the `hidden` states."""
        return torch.cat([self._spared(*part, hidden, lambda own: own) for part in self._each_tree(sequences, counts)])

    def logps(self, prompts: Sequence[Ids], replies: Sequence[Ids]) -> Tensor:
        """The log-probability of each token of the replies, in a row."""
        sequences = [[*prompt, *reply[:-1]] for prompt, reply in zip(prompts, replies, strict=True)]
        targets, parts = torch.tensor(list(chain.from_iterable(replies)), device=self.model.device), []
        for tree, kept, spares in self._each_tree(sequences, list(map(len, replies))):
            own, targets = targets[: len(kept)], targets[len(kept) :]

            def chosen(logits: Tensor, own: Tensor = own) -> Tensor:
                return logits.log_softmax(dim=1).gather(1, own[:, None])[:, 0]

            parts.append(self._spared(tree, kept, spares, False, chosen))
        return torch.cat(parts)

    def _spared(self, tree: Tree, kept: Tensor, spares: bool, *others: Any) -> Tensor:
        return (
            checkpoint(self._read, tree, kept, *others, use_reentrant=False)
            if spares
            else self._read(tree, kept, *others)
        )

    @torch.no_grad()
    def continuations(
        self, sequences: Sequence[Ids], limits: Sequence[int], draw: Callable[[Tensor], Tensor]
    ) -> list[list[int]]:
        """The tokens that follow each sequence, up to and including an end token, or as many as its limit.

        Args:
            draw: Chooses a token for each row of [rows, vocabulary] logits.
        """
        drawn: list[list[int]] = []
        weights = autocast_weights(self.model)
        with evaluating(self.model):
            for tree in self._trees(sequences, TOKENS_TO_CONTINUE):
                drawn += self._continue(tree, limits[len(drawn) :], draw, weights)
        return drawn

    def _continue(self, tree: Tree, limits: Sequence[int], draw: Callable[[Tensor], Tensor], weights: Any) -> Any:
        ids, depths, visible = torch.tensor(tree.ids), torch.tensor(tree.depths), tree.ancestors()
        kept, rows = torch.tensor([path[-1] for path in tree.paths]), list(range(len(tree.paths)))
        drawn: list[list[int]] = [[] for _ in rows]
        cache = DynamicCache() if self.shares else None  # The model's own might drop tokens outside a window.
        name = next(filter(signature(self.model.forward).parameters.__contains__, CACHE_NAMES), CACHE_NAMES[0])
        ends = end_ids(self.model)
        while rows:
            output = self._call(ids, depths, visible, kept, weights, use_cache=True, **{name: cache})
            cache, tokens = output.get(name), draw(output.logits.float()).cpu()
            for row, token in zip(rows, tokens.tolist(), strict=True):
                drawn[row].append(token)
            running = [n for n, row in enumerate(rows) if drawn[row][-1] not in ends and len(drawn[row]) < limits[row]]
            rows, parents = [rows[n] for n in running], kept[running]
            ids, depths, kept = tokens[running], depths[parents] + 1, torch.arange(len(rows))
            visible = torch.cat([visible[parents], torch.eye(len(rows), dtype=torch.bool)], dim=1)
        return drawn
