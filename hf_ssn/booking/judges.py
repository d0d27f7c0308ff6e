"""What scores simulated experience: D3Q's discriminator, or the SSN in its place.

A judge gives logits [transitions, samples], whose mean probability is the score. The discriminator has one sample.
"""

from collections.abc import Sequence
from itertools import chain, repeat
from random import Random
from typing import Any

import torch
from torch import Tensor

from hf_ssn.booking.data.schema import ACTS
from hf_ssn.booking.dialogue import PAPER_STATE, SPARE_PLACE, STATE_WIDTH, TURN_PLACES, TURN_START, Domain, Transition
from hf_ssn.booking.moves import ACTIONS, MOVE_WIDTH, features
from hf_ssn.booking.playing import play
from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling.modeling_booking import ExperienceDiscriminator, ExperienceDiscriminatorConfig
from hf_ssn.modeling.modeling_ssn import SSNConfig, SSNModel
from hf_ssn.modeling.tokenization import catalogue_tokenizer

ACT_MASK = (1 << len(ACTS)) - 1
POSITION_START = MOVE_WIDTH + len(ACTS) + 1
VOCABULARY_DIALOGUES = 1000
PAPER_SIZES = {"embedding_size": 80, "pair_hidden_size": 128, "reasoning_hidden_size": 512, "mlp_hidden_size": 128}
SMALL_SIZES = dict.fromkeys(PAPER_SIZES, 32) | {"max_utterance_tokens": 16}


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
            return transition.state & PAPER_STATE, transition.moves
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
    scores every reply but an opening, under strict sampling, and learns by Eq. 7 alone.

    In a domain with a history it reads the agent's utterances too, without which few replies are plainly wrong.
    """

    def __init__(self, domain: Domain, samples: int) -> None:
        # The words come from random play, which teaches nothing else: they stand for a vocabulary made in advance.
        rng = Random(0)
        actions = range(len(ACTIONS))
        dialogues = play(domain, VOCABULARY_DIALOGUES, lambda states: rng.choices(actions, k=len(states)), rng)
        places = ((own, place) for own in dialogues for place in range(0, len(own.moves), 1 if domain.history else 2))
        texts = [dialogue.text(place) for dialogue, place in places]
        self.tokenizer = catalogue_tokenizer(texts)
        shape = {"vocab_size": len(self.tokenizer), "context_window": TURN_PLACES}
        shape |= SMALL_SIZES if domain.history else PAPER_SIZES
        self.model = SSNModel(
            SSNConfig(one_speaker=not domain.history, score_samples=samples, dropout=0.0, token_dropout=0.0, **shape)
        )

    def _texts(self, transition: Transition) -> list[str]:
        """Each of the user's utterances closes a pair, whose first half is blank if it is not read."""
        pairs = zip(chain([""], transition.prompts, repeat("")), transition.utterances, strict=False)
        return list(chain.from_iterable(pairs))

    def logits(self, transitions: Sequence[Transition], admitting: bool = False) -> Tensor:
        return self.model.reply_logits(self.tokenizer, list(map(self._texts, transitions)))

    def order_loss(self, transitions: Sequence[Transition]) -> Tensor | float:
        """Eq. 2, on the dialogues up to these transitions."""
        dialogues, config = list(map(self._texts, transitions)), self.model.config
        dialogue_index, triples, labels = order_triples(dialogues, config.sampling, config.context_window, samples=1)
        if not len(labels):
            return 0.0
        return self.model(**self.model.encode(self.tokenizer, dialogues, dialogue_index, triples), labels=labels).loss

    def saved(self) -> dict[str, list[Any]]:
        return {"ssn": [self.model, self.tokenizer]}
