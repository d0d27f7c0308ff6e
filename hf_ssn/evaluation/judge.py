"""A judge of dialogue acts that shares nothing with the reward model."""

from collections.abc import Sequence
from itertools import pairwise

from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from hf_ssn.metrics.distinct import words

MIN_TEXTS = 2
FEW_TEXTS = 100  # So few may share no term.
MAX_ITERATIONS = 1000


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
