"""The `evaluate` metrics."""

import evaluate

from hf_ssn.metrics.bleu import Bleu
from hf_ssn.metrics.coherence import Coherence
from hf_ssn.metrics.distinct import Distinct
from hf_ssn.modeling.errors import InputError

METRICS = {"bleu": Bleu, "coherence": Coherence, "distinct": Distinct}


def load_metric(name: str) -> evaluate.Metric:
    """An `evaluate.Metric` that needs no network: "bleu", "coherence" or "distinct"."""
    if name not in METRICS:
        raise InputError(f"Unknown metric {name!r}. The metrics are: {', '.join(METRICS)}.")
    return METRICS[name](keep_in_memory=True)  # Processes that share evaluate's cache file race for it.
