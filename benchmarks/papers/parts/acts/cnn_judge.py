"""The paper's judge of acts, section IV-D: a convolutional classifier of its own, with its own vocabulary of words."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm.auto import tqdm

from hf_ssn.metrics.distinct import words
from hf_ssn.modeling.encoding import pad

PAD, UNKNOWN, START, END = range(4)
MAX_WORDS = 40
WIDTH = 96
KERNELS = (2, 3, 4)
BATCH_SIZE = 64


class CNNJudge(nn.Module):
    def __init__(self, texts: Sequence[str], acts: Sequence[str]) -> None:
        super().__init__()
        counts = Counter(chain.from_iterable(map(words, texts)))
        self.ids = {word: n for n, word in enumerate((word for word in counts if counts[word] > 2), start=END + 1)}
        self.acts = sorted(set(acts))
        self.embeddings = nn.Embedding(END + 1 + len(self.ids), WIDTH, padding_idx=PAD)
        self.convolutions = nn.ModuleList(nn.Conv1d(WIDTH, WIDTH, size) for size in KERNELS)
        self.head = nn.Sequential(nn.Dropout(0.4), nn.Linear(len(KERNELS) * WIDTH, len(self.acts)))

    def _pooled(self, texts: Sequence[str]) -> Tensor:
        rows = [[self.ids.get(word, UNKNOWN) for word in words(text)] for text in texts]
        half = MAX_WORDS // 2  # A question mark comes last, so a long text keeps its end.
        ids, mask = pad([[START, *row[:half], *row[half:][-half:], END] for row in rows], PAD)
        embedded = self.embeddings(ids).transpose(1, 2)
        maps = (layer(F.pad(embedded, (0, size - 1))) for size, layer in zip(KERNELS, self.convolutions, strict=True))
        return torch.cat([(values.relu() * mask[:, None]).amax(dim=2) for values in maps], dim=1)

    def fit(self, texts: Sequence[str], acts: Sequence[str], epochs: int) -> None:
        labels, lengths = torch.tensor(list(map(self.acts.index, acts))), torch.tensor(list(map(len, texts)))
        batches: list[Tensor] = []
        for _ in range(epochs):
            alike = (lengths * (1 + torch.rand(len(texts)))).argsort().split(BATCH_SIZE)
            batches += [alike[number] for number in torch.randperm(len(alike))]
        optimizer = torch.optim.AdamW(self.train().parameters(), 4e-3, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
        for rows in tqdm(batches, desc="Training the judge", leave=False):
            F.cross_entropy(self.head(self._pooled([texts[row] for row in rows.tolist()])), labels[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()

    @torch.no_grad()
    def features(self, texts: Sequence[str]) -> Tensor:
        """What Figures 6 and 7 plot: [texts, features]."""
        return torch.cat([self._pooled(texts[at : at + BATCH_SIZE]) for at in range(0, len(texts), BATCH_SIZE)])

    def forward(self, texts: Sequence[str]) -> list[str]:
        return [self.acts[label] for label in self.eval().head(self.features(texts)).argmax(dim=1).tolist()]
