"""BLEU as in section IV-C, against the true reply and against ten that are retrieved."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from sklearn.feature_extraction.text import TfidfVectorizer

import hf_ssn
from hf_ssn.metrics.distinct import words
from hf_ssn.modeling.prompts import Prompt

REFERENCES = 10
ORDERS = (1, 2, 3, 4)
FLOOR_CANDIDATES = 200
FLOOR_CONTEXTS = 100
QUERIES_A_PRODUCT = 256


def retrieve(asked: Sequence[Prompt], known: Sequence[Prompt], replies: Sequence[str]) -> list[list[str]]:
    """For each prompt, the replies to the `known` ones of its topic whose last utterance is nearest by TF-IDF."""
    vectorizer = TfidfVectorizer(analyzer=words)
    keys = vectorizer.fit_transform(prompt.context[-1] for prompt in known)
    queries = vectorizer.transform(prompt.context[-1] for prompt in asked)
    by_topic = defaultdict(list)
    for row, prompt in enumerate(asked):
        by_topic[prompt.meta.get("topic")].append(row)
    found: list[list[str]] = [[] for _ in asked]
    for topic, rows in by_topic.items():
        pool = [row for row, prompt in enumerate(known) if prompt.meta.get("topic") == topic] or list(range(len(known)))
        for part in np.array_split(rows, -(-len(rows) // QUERIES_A_PRODUCT)):
            nearest = np.argsort(-(queries[part] @ keys[pool].T).toarray(), axis=1, kind="stable")[:, :REFERENCES]
            for row, places in zip(part, nearest, strict=True):
                found[row] = [replies[pool[place]] for place in places]
    return found


def smoothed_bleu(replies: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
    """The mean of NLTK's sentence BLEU with smoothing method 7, under which an exact match scores above 1."""
    weights, smoothing = [(1 / order,) * order for order in ORDERS], SmoothingFunction().method7
    scores = [
        sentence_bleu([words(text) for text in texts], words(reply), weights, smoothing)
        for reply, texts in zip(replies, references, strict=True)
    ]
    return [fmean(column) for column in zip(*scores, strict=True)]


def bleu_scores(replies: Sequence[str], references: dict[str, list[list[str]]]) -> dict[str, list[float]]:
    """BLEU-1 to 4 in both forms, for each named set of references."""
    scores: dict[str, list[float]] = {}
    bleu = hf_ssn.load_metric("bleu")
    for name, texts in references.items():
        standard = [bleu.compute(predictions=replies, references=texts, max_order=order)["bleu"] for order in ORDERS]
        scores |= {f"standard, {name}": standard, f"smoothed, {name}": smoothed_bleu(replies, texts)}
    return scores


def fixed_sentence(known: Sequence[Prompt], replies: Sequence[str]) -> str:
    """The floor: of some training replies, the one with the best smoothed BLEU-4 on some training contexts."""
    references = retrieve(known[:: -(-len(known) // FLOOR_CONTEXTS)], known, replies)
    common = [text for text, _ in Counter(replies).most_common(FLOOR_CANDIDATES // 10)]
    candidates = [*common, *replies[1 :: -(-len(replies) // FLOOR_CANDIDATES)]]
    return max(candidates, key=lambda text: smoothed_bleu([text] * len(references), references)[-1])
