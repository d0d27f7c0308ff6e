"""Which kind of model `hf-ssn train acts` and `hf-ssn train coherence` train."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from hf_ssn.modeling.causal import is_causal
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import pretrained_config
from hf_ssn.recipes.acts import ACTS, GRU, has_backbone
from hf_ssn.recipes.adaptation import ADAPTATION
from hf_ssn.recipes.causal import CAUSAL
from hf_ssn.recipes.coherence import COHERENCE
from hf_ssn.recipes.retired import ENCODER_ADAPTATION
from hf_ssn.recipes.settings import SIZES, Change, Recipe, Settings

logger = logging.getLogger(__name__)

Form = tuple[Recipe, Settings, list[Change]]
Read = Callable[[Recipe, str], tuple[Settings, list[Change]]]
"""Gives a recipe's settings at a size, with the user's changes."""


def _most_telling(errors: Sequence[InputError]) -> InputError:
    """The fault of a value says more than that of a name which only one form knows."""
    return min(errors, key=lambda error: str(error).startswith("Unknown"))


def coherence_forms(size: str, read: Read) -> list[Form]:
    """As `acts_forms`. A setting that only a scorer on an encoder has asks for one."""
    forms, errors = list[Form](), list[InputError]()
    for recipe in (ADAPTATION, COHERENCE, ENCODER_ADAPTATION):
        try:
            forms.append((recipe, *read(recipe, size)))
        except InputError as error:
            errors.insert(0 if recipe is COHERENCE else len(errors), error)
    if not forms:
        raise _most_telling(errors)
    return forms


def _wants_causal(settings: Settings) -> bool:
    start = settings["start"]
    if start.get("backbone") == GRU:
        return False
    with suppress(OSError, ValueError):  # Loading the model will say what is wrong with it.
        if path := start.get("generator"):
            return is_causal(pretrained_config(path))
        if path := start.get("backbone"):
            return not pretrained_config(path).is_encoder_decoder
    return True


def _own_class(size: str, read: Read) -> Form:
    """The GRU, or a `BackboneGenerator`."""
    settings, made = read(ACTS, size)
    if settings["start"].get("backbone") == GRU:
        del settings["start"]["backbone"]
    if has_backbone(settings):
        if size == "paper":
            raise InputError("A pretrained backbone has a size of its own: leave out --size paper.")
        settings, made = read(ACTS, "backbone")  # It needs other rates and lengths.
    return ACTS, settings, made


def acts_forms(size: str, read: Read) -> list[Form]:
    """The form that a new run takes, and then any other in which the same command may have started one.

    A setting that only the GRU has, such as its width, asks for the GRU.
    """
    if size != SIZES[0]:
        return [_own_class(size, read)]
    try:
        causal: Form = (CAUSAL, *read(CAUSAL, size))
    except InputError as error:
        try:
            settings, _ = read(ACTS, size)
        except InputError as other:
            raise _most_telling([error, other]) from None
        if _wants_causal(settings):
            if settings["start"].get("generator"):
                raise
            kind = "BackboneGenerator" if settings["start"].get("backbone") else "GRU"
            logger.info(f"A causal generator lacks some of these settings, so the generator is a {kind}.")
        return [_own_class(size, read)]
    if not _wants_causal(causal[1]):
        if own := next((change.name for change in causal[2] if change.sections in (["data"], ["tagging"])), None):
            raise InputError(f"{own} is for a causal generator. Leave it out, or name a causal --backbone.")
        return [_own_class(size, read)]
    with suppress(InputError):
        return [causal, _own_class(size, read)]
    return [causal]
