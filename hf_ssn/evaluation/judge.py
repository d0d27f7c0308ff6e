"""A judge of dialogue acts that shares nothing with the reward model."""

from collections.abc import Sequence
from itertools import chain, islice, pairwise
from statistics import fmean
from typing import Any

from datasets import Dataset
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hf_ssn.data_scripts.schema import act_names, all_utterances, column, named_acts
from hf_ssn.metrics.distinct import words

MIN_TEXTS = 2
FEW_TEXTS = 100  # So few may share no term.
MAX_ITERATIONS = 1000
MAX_JUDGE_TEXTS = 100_000


def _terms(text: str) -> list[str]:
    tokens = words(text)
    return [*tokens, *map(" ".join, pairwise(["<start>", *tokens, "<end>"]))]


class ActJudge:
    """Logistic regression on TF-IDF words and word pairs, fitted to people's utterances. It sees no context.

    The same data always gives the same judge. A `balanced` one weighs every act alike, where a plain one leans to the
    common acts.
    """

    def __init__(self, texts: Sequence[str], acts: Sequence[str], balanced: bool = False) -> None:
        self.acts = sorted(set(acts))
        self.model = DummyClassifier()  # A regression needs two acts.
        if len(self.acts) > 1:
            features = TfidfVectorizer(analyzer=_terms, binary=True, min_df=MIN_TEXTS if len(texts) > FEW_TEXTS else 1)
            regression = LogisticRegression(class_weight="balanced" if balanced else None, max_iter=MAX_ITERATIONS)
            self.model = make_pipeline(features, regression)
        self.model.fit(texts, acts)

    def __call__(self, texts: Sequence[str]) -> list[str]:
        return self.model.predict(texts).tolist()


def labelled_utterances(dialogues: Dataset) -> tuple[list[str], list[str]]:
    """The texts that have an act, and their acts. Of very many, it takes an even spread."""
    acts = named_acts(list(chain.from_iterable(column(dialogues, "acts"))), act_names(dialogues))
    every = ((text, act) for text, act in zip(all_utterances(dialogues), acts, strict=True) if act is not None)
    labelled = list(islice(every, 0, None, 1 + (len(acts) - acts.count(None)) // MAX_JUDGE_TEXTS))
    return [text for text, _ in labelled], [act for _, act in labelled]


def fit_judge(dialogues: Dataset, balanced: bool = False) -> ActJudge | None:
    """A judge fitted to the labelled utterances, if there are any."""
    texts, acts = labelled_utterances(dialogues)
    return ActJudge(texts, acts, balanced) if texts else None


def act_accuracy(gold: Sequence[str | None], found: Sequence[str]) -> dict[str, Any]:
    """The share of the labelled replies whose act was found, in all and for each act."""
    hits = [(act, act == guess) for act, guess in zip(gold, found, strict=True) if act is not None]
    by_act = {name: fmean(hit for act, hit in hits if act == name) for name in sorted({act for act, _ in hits})}
    return {"act_accuracy": fmean(hit for _, hit in hits), "act_accuracy_by_act": by_act} if hits else {}
