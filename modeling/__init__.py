"""Everything that travels with a checkpoint. Files here import only their siblings and third-party packages.

Each `modeling_*.py` holds one kind of model with its config and its blocks, and registers it with transformers.
"""

from transformers.pipelines import PIPELINE_REGISTRY

from . import (  # noqa: F401
    modeling_backbone_generator,
    modeling_booking,
    modeling_causal_ssn,
    modeling_diagnoser,
    modeling_discriminator,
    modeling_generator,
    modeling_history_discriminator,
    modeling_matcher,
    modeling_ssn,
    modeling_tagger,
)
from .adapter import READY

# Here, because a checkpoint's own code comes without the ready scorer.
PIPELINE_REGISTRY.supported_tasks["dialogue-coherence"]["default"] = {"model": (str(READY), "main")}
