"""How each kind of generator is trained. A new kind is a file here, and a line in `POLICIES`."""

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.modeling.errors import InputError
from hf_ssn.training.gan.policies import backbone, causal, recurrent
from hf_ssn.training.gan.policies.base import Policy

POLICIES: tuple[type[Policy], ...] = (
    recurrent.RecurrentPolicy,
    backbone.BackbonePolicy,
    causal.CausalPolicy,
)


def policy_class(model: PreTrainedModel) -> type[Policy]:
    for kind in POLICIES:
        if kind.fits(model):
            return kind
    known = ", or ".join(kind.description for kind in POLICIES)
    raise InputError(f"Expected {known}, not {type(model).__name__}.")


def policy_for(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Policy:
    return policy_class(model)(model, tokenizer)
