"""Training the judge on its lessons."""

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_ssn.modeling.judge import Evidence, Judge
from scripts.lessons import Lessons

EPOCHS = 8
BATCH = 256
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
RANKING_WEIGHT = 0.5


def soundness(logits: Tensor) -> Tensor:
    """From the judge's logits, the log-odds [replies] of having no fault."""
    return logits[:, 0] - logits[:, 1:].logsumexp(dim=1)


def train_judge(judge: Judge, lessons: Lessons) -> None:
    """It learns each turn's label, and to put a true turn above whatever replaces it, be that harmless."""
    torch.manual_seed(0)
    for layer in judge.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.reset_parameters()
    judge.requires_grad_(True).train()
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(lessons.labels)).split(BATCH)]
    optimizer = torch.optim.AdamW(judge.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, len(batches), pct_start=0.1)
    for rows in batches:
        rivals = lessons.rivals[rows]
        both = torch.cat([rows, rivals[rivals >= 0]])
        logits = judge(Evidence(*(part[both] for part in lessons.evidence)))
        own, true = soundness(logits).split([len(rows), len(both) - len(rows)])
        ranking = F.softplus(own[rivals >= 0] - true).sum() / len(rows)
        optimizer.zero_grad()
        (F.cross_entropy(logits[: len(rows)], lessons.labels[rows]) + RANKING_WEIGHT * ranking).backward()
        optimizer.step()
        schedule.step()
    judge.eval()
