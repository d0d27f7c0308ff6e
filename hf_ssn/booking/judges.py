"""What scores simulated experience: D3Q's discriminator, or the SSN in its place.

A judge gives logits [transitions, samples], whose mean probability is the score. The discriminator has one sample.
"""

from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from torch import Tensor

from hf_ssn.booking.data.schema import ACTS
from hf_ssn.booking.dialogue import SPARE_PLACE, STATE_WIDTH, TURN_PLACES, TURN_START, Domain, Transition
from hf_ssn.booking.moves import ACTIONS, MOVE_WIDTH, features
from hf_ssn.booking.playing import play
from hf_ssn.modeling.modeling_booking import ExperienceDiscriminator, ExperienceDiscriminatorConfig
from hf_ssn.modeling.modeling_ssn import SSNConfig, SSNModel
from hf_ssn.modeling.tokenization import catalogue_tokenizer

ACT_MASK = (1 << len(ACTS)) - 1
POSITION_START = MOVE_WIDTH + len(ACTS) + 1
VOCABULARY_DIALOGUES = 1000
PAPER_SIZES = {"embedding_size": 80, "pair_hidden_size": 128, "reasoning_hidden_size": 512, "mlp_hidden_size": 128}


def history_bits(move: int, place: int) -> int:
    """The user's act, the informed and the requested slots, the agent's act, a zero, and the position."""
    own = move & ~ACT_MASK | (move & ACT_MASK) << MOVE_WIDTH if place % 2 else move
    return own | 1 << POSITION_START + place


class MoveJudge:
    """Reads the state before the action, and the moves up to the reply.

    The reference trains on the moves up to the agent's, and admits by those before it, so it never sees the reply.
    """

    def __init__(self, reference: bool) -> None:
        self.model, self.reference = ExperienceDiscriminator(ExperienceDiscriminatorConfig()), reference

    def _seen(self, transition: Transition, admitting: bool) -> tuple[int, Sequence[int]]:
        if not self.reference:
            return transition.state, transition.moves
        if admitting:
            return transition.state, transition.moves[:-2]
        slots = transition.user_view & (1 << SPARE_PLACE) - 1
        return slots | 1 << TURN_START + len(transition.moves) - 1, transition.moves[:-1]

    def logits(self, transitions: Sequence[Transition], admitting: bool = False) -> Tensor:
        states, histories = zip(*(self._seen(transition, admitting) for transition in transitions), strict=True)
        lengths = torch.tensor(list(map(len, histories)))
        bits = [history_bits(move, place) for history in histories for place, move in enumerate(history)]
        real = torch.arange(int(lengths.max())) < lengths[:, None]
        moves = torch.zeros(*real.shape, POSITION_START + TURN_PLACES)
        moves[real] = torch.from_numpy(features(bits, moves.shape[2]))
        return self.model(torch.from_numpy(features(states, STATE_WIDTH)), moves, lengths)[:, None]

    def saved(self) -> dict[str, list[Any]]:
        return {"discriminator": [self.model]}


class UtteranceJudge:
    """Section 3.3.2 of "Self-Supervised Dialogue Learning": Eq. 5 of the reply, among the user's utterances alone.

    The paper leaves the rest open. It reads lowercased words, slot values included, whose vectors start at random. It
    scores every reply but an opening, under strict sampling. It learns by Eq. 7 alone, with no order loss, since the
    domain has no text to pre-train on.
    """

    def __init__(self, domain: Domain, samples: int) -> None:
        # The words come from random play, which teaches nothing else: they stand for a vocabulary made in advance.
        rng = Random(0)
        actions = range(len(ACTIONS))
        dialogues = play(domain, VOCABULARY_DIALOGUES, lambda states: rng.choices(actions, k=len(states)), rng)
        texts = [text for dialogue in dialogues for text in dialogue.utterances()]
        self.tokenizer = catalogue_tokenizer(texts)
        shape = {"vocab_size": len(self.tokenizer), "context_window": TURN_PLACES, **PAPER_SIZES}
        self.model = SSNModel(
            SSNConfig(one_speaker=True, score_samples=samples, dropout=0.0, token_dropout=0.0, **shape)
        )

    def logits(self, transitions: Sequence[Transition], admitting: bool = False) -> Tensor:
        # Each utterance closes a pair, whose first half is not read.
        dialogues = [[text for said in transition.utterances for text in ("", said)] for transition in transitions]
        return self.model.reply_logits(self.tokenizer, dialogues)

    def saved(self) -> dict[str, list[Any]]:
        return {"ssn": [self.model, self.tokenizer]}
