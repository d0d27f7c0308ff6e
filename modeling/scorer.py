"""Coherence scores for text: the scorer, its pipeline, and what it asks of a model."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, tee
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .encoding import Turn
from .errors import InputError
from .language import Language, languages_of
from .layers import DialogueModel
from .messages import checked_text, is_blank, without_reasoning
from .pipelines import DialoguePipeline
from .prompts import Prompt, utterances_of
from .speakers import by_user, check_speaker, is_left_waiting, side_of, speakers_of, spoken_by, turns_by
from .verdicts import FOREIGN, NO_REPLY, WRONG_LANGUAGE, Score, Verdict, mean_score

TURNS_PER_BATCH = 512

Dialogues = Sequence[Sequence[str]]


class Scorer:
    """Judges how well replies follow their contexts. A dialogue is a list of utterances, oldest first.

    A reply that is blank, or that leaves the user's language unasked, scores 0. Any other has no score if the model
    cannot read it or its context.
    """

    def __init__(self, model: "ScoringModel", tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._silence = Verdict(dict.fromkeys(model.parts, 0.0), NO_REPLY)

    def check_part(self, part: str) -> None:
        if part not in self.model.parts:
            raise InputError(f"This scorer's parts are {' and '.join(self.model.parts)}, and it has no {part!r}.")

    def _by_rule(self, texts: Sequence[str], turn: int, language: Language) -> Verdict | None:
        """The verdict on an utterance, unless it takes the model."""
        if texts and is_blank(texts[turn]):
            return self._silence
        if language in (Language.WRONG, Language.GARBLED):
            return self._silence._replace(fault=WRONG_LANGUAGE if language is Language.WRONG else "garbled")
        if language is Language.FOREIGN and self.model.reads_only_english:
            return Verdict(is_foreign=True)
        return None if self.model.can_judge(self.model.in_reach(texts, turn)) else Verdict()

    @torch.no_grad()
    def _judge(self, dialogues: Dialogues, languages: Sequence[Mapping[int, Language]]) -> list[list[Verdict]]:
        """The verdicts on some utterances of each dialogue: those whose languages are given, by their indexes."""
        ruled = [
            {turn: self._by_rule(texts, turn, language) for turn, language in own.items()}
            for texts, own in zip(dialogues, languages, strict=True)
        ]
        wanted = [[turn for turn, verdict in own.items() if verdict is None] for own in ruled]
        judged = self.model.verdicts_at(self.tokenizer, dialogues, wanted)
        if any(math.isnan(score) for verdict in judged for score in verdict.parts.values()):
            raise InputError("The scorer gives scores that are not numbers, so its weights or its config are damaged.")
        by_model = iter(judged)
        return [[verdict or next(by_model) for verdict in own.values()] for own in ruled]

    def judge_replies(self, dialogues: Dialogues) -> list[Verdict]:
        """The verdict on each dialogue's last utterance."""
        languages = []
        for texts in dialogues:
            speakers = speakers_of(texts)
            found = languages_of(texts, by_user(speakers, replier=speakers[-1] if speakers else None))
            languages.append({len(texts) - 1: [Language.READABLE, *found][-1]})
        return [verdict for (verdict,) in self._judge(dialogues, languages)]

    def judge_turns(self, dialogues: Dialogues) -> list[list[Verdict]]:
        """The verdict on every utterance of each dialogue, as a reply to those before it."""
        spoken = [spoken_by(texts, speakers_of(texts)) for texts in dialogues]
        found = (enumerate(languages_of(texts, by_user(speakers_of(texts)))) for texts in spoken)
        verdicts = self._judge(spoken, [dict(islice(languages, 1, None)) for languages in found])
        return [[Verdict(), *own][: len(texts)] for texts, own in zip(dialogues, verdicts, strict=True)]

    def stream(self, dialogues: Iterable[Sequence[str]]) -> Iterator[list[Verdict]]:
        """`judge_turns` for any number of dialogues, reading only a few batches ahead."""
        batch, turns = [], 0
        for dialogue in dialogues:
            batch.append(dialogue)
            turns += 1 + len(dialogue)
            if turns >= 2 * TURNS_PER_BATCH:
                yield from self.judge_turns(batch)
                batch, turns = [], 0
        yield from self.judge_turns(batch)

    def score_parts(self, dialogues: Dialogues) -> dict[str, list[Score]]:
        """For each of the model's parts, the score of each dialogue's last utterance."""
        verdicts = self.judge_replies(dialogues)
        return {part: [verdict.parts.get(part) for verdict in verdicts] for part in self.model.parts}

    def score_replies(self, dialogues: Dialogues, part: str = "score") -> list[Score]:
        """The score of each dialogue's last utterance."""
        self.check_part(part)
        return self.score_parts(dialogues)[part]

    def score_turns(self, dialogues: Dialogues, part: str = "score") -> list[list[Score]]:
        """The score of every utterance of each dialogue. The first has none."""
        self.check_part(part)
        return [[verdict.parts.get(part) for verdict in verdicts] for verdicts in self.judge_turns(dialogues)]

    def counted_turns(self, texts: Sequence[str], speaker: str | None = None) -> list[int]:
        """The turns on which a dialogue is judged: by default the bot's, and none if it has only greeted."""
        speakers = speakers_of(texts)
        if speaker is not None:
            return turns_by(speakers, speaker)
        bots = [turn for turn, own in enumerate(speakers) if side_of(own) == "bot"] or turns_by(speakers, "bot")
        if bots and not any(turn > place for place, turn in enumerate(bots)):
            return [turn for turn in bots if is_blank(texts[turn])]
        return bots if bots and self.model.knows_speakers else list(range(len(speakers)))

    def diagnose_chats(
        self, chats: Iterable[Sequence[str]], part: str = "score", speaker: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """As `diagnose`, of any number of dialogues in which every utterance is spoken."""
        self.check_part(part)
        chats, ahead = tee(chats)
        for texts, verdicts in zip(chats, self.stream(ahead), strict=True):
            speakers = speakers_of(texts)
            heard = [(turn, speakers[turn]) for turn, text in enumerate(texts) if not is_blank(text)]
            first_reply = next((turn for turn, own in heard if own != heard[0][1]), len(texts))
            if self.model.knows_speakers and first_reply < len(texts):
                first_reply = 0
            for turn, text in enumerate(texts):
                if is_blank(text):
                    verdicts[turn] = self._silence
                elif turn < first_reply:
                    verdicts[turn] = Verdict()
            if self.model.finds_pushback:
                pairs = zip(verdicts, by_user(speakers), strict=True)
                verdicts = [own._replace(pushback=own.pushback or 0.0 if is_user else None) for own, is_user in pairs]
            turns = self.counted_turns(texts, speaker)
            counted = [verdicts[turn] for turn in turns]
            score = self.model.dialogue_score(self.model.counted_scores(texts, verdicts, turns, part))
            if speaker is None and is_left_waiting(texts, speakers) and not any(own.fault for own in counted):
                score = None  # The replies before the silence must not make it pass.
            # A few words that pass for English must not give a foreign chat a score, but a known fault does.
            foreign = sum(own.is_foreign - (bool(own.parts) and own.fault != NO_REPLY) for own in verdicts) > 0
            foreign &= all(verdict.fault != WRONG_LANGUAGE for verdict in counted)
            foreign |= score is None and any(verdict.is_foreign for verdict in counted)
            whole = {"score": None} | FOREIGN if foreign else {"score": score}
            yield whole | {"turns": [verdict.reported(part) for verdict in verdicts]}

    def diagnose_each(
        self, dialogues: Sequence[Sequence[str | None]], part: str = "score", speaker: str | None = None
    ) -> list[dict[str, Any]]:
        """As `diagnose`, of dialogues that have None for each message in which nobody speaks."""
        chats = [[text for text in own if text is not None] for own in dialogues]
        check_speaker(map(speakers_of, chats), speaker)
        results = list(self.diagnose_chats(chats, part, speaker))
        for texts, result in zip(dialogues, results, strict=True):
            spoken = iter(result["turns"])
            result["turns"] = [Verdict().reported() if text is None else next(spoken) for text in texts]
        return results

    def diagnose(self, messages: Sequence[Any], part: str = "score", speaker: str | None = None) -> Any:
        """`{"score": ..., "turns": [{"score": ..., "fault": ...}, ...]}`, with an entry in `turns` for each message.

        With the ready scorer, a user's turn also has `"pushback"`.

        Args:
            messages: Strings or `{"role", "content"}` messages, oldest first. A list of such lists gives a list.
            speaker: The name or the role on whose turns a chat is judged, or "all". By default, the assistant's.
        """
        several = isinstance(messages, list | tuple) and any(isinstance(item, list | tuple) for item in messages)
        dialogues = [utterances_of(own) for own in (messages if several else [messages])]
        results = self.diagnose_each(dialogues, part, speaker)
        return results if several else results[0]


class CoherencePipeline(DialoguePipeline):
    """`{"messages": [...]}` to what `Scorer.diagnose` gives, or `{"context": [...], "reply": "..."}` to its `score`.

    With a list of `"candidates"` in place of the reply, the result is a list of `{"reply", "score", "index"}`, best
    first. A reply that cannot be judged has the score None. The option `part` chooses one of the scorer's parts.
    """

    task_name = "dialogue-coherence"
    required_keys = ("context",)
    # The last two are unused, but allowed so that one record serves both pipelines.
    optional_keys = ("reply", "candidates", "speakers", "act", "meta")

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := kwargs.keys() - {"part"}:
            raise InputError(f"The dialogue-coherence pipeline has no option {', '.join(unknown)}.")
        return {}, kwargs, {}

    def preprocess(self, record: Any) -> dict[str, Any]:
        if isinstance(record, Mapping) and "messages" in record:
            if beside := record.keys() & {"context", "reply", "candidates"}:
                raise InputError(f'"messages" is a whole chat, and takes no {" or ".join(sorted(beside))} beside it.')
            return {"item": (utterances_of(record["messages"]), None, False)}
        if not isinstance(record, Mapping) or "context" not in record:
            raise InputError(f'Expected a dictionary with "messages" or "context", but got {reprlib.repr(record)}.')
        self._check_keys(record)
        ranking = "candidates" in record
        replies = record["candidates"] if ranking else [record.get("reply")]
        if ranking == ("reply" in record) or not isinstance(replies, list | tuple):
            raise InputError('Expected a context, and either a "reply" or a list of "candidates".')
        texts = [checked_text(reply, "A candidate" if ranking else '"reply"') for reply in replies]
        return {"item": (Prompt.parse(record), texts, ranking)}

    def _run_batch(self, items: list[tuple[Any, list[str] | None, bool]], **kwargs: Any) -> list[Any]:
        scorer = Scorer(self.model, self.tokenizer)
        chats = iter(scorer.diagnose_each([chat for chat, replies, _ in items if replies is None], **kwargs))
        dialogues = [prompt.answered(without_reasoning(text)) for prompt, texts, _ in items for text in texts or ()]
        scores = iter(scorer.score_replies(dialogues, **kwargs))
        results: list[Any] = []
        for _, replies, ranking in items:
            if replies is None:
                results.append(next(chats))
                continue
            rows: list[dict[str, Any]] = [
                {"reply": reply, "score": next(scores), "index": index} for index, reply in enumerate(replies)
            ]
            # One that cannot be judged comes after those that can, and before a blank one.
            rows.sort(key=lambda row: (row["score"] or 0.0, row["score"] is None), reverse=True)
            results.append(rows if ranking else {"score": rows[0]["score"]})
        return results


class ScoringModel(DialogueModel):
    """Base of the models that a `Scorer` runs.

    Attributes:
        min_context: The fewest utterances after which it can judge a reply.
        parts: "score", and the names of what that is made of.
        knows_speakers: Whether it can judge a message that follows its speaker's own.
        finds_pushback: Whether its verdicts have `pushback`.
    """

    description = "a coherence scorer"
    pipeline_class = CoherencePipeline
    min_context: ClassVar[int]
    parts: ClassVar[tuple[str, ...]]
    knows_speakers: ClassVar[bool] = False
    reads_only_english: ClassVar[bool] = False
    finds_pushback: ClassVar[bool] = False

    @property
    def max_context(self) -> int:
        """How many of the newest context utterances it reads."""
        return self.config.context_window

    def in_reach(self, texts: Sequence[str], turn: int) -> Sequence[str]:
        """An utterance, after as much of its context as the model reads."""
        return texts[max(0, turn - self.max_context) : turn + 1]

    def can_judge(self, texts: Sequence[str]) -> bool:
        return len(texts) > self.min_context and not is_blank(texts[-2])

    def counted_scores(
        self, texts: Sequence[str], verdicts: Sequence[Verdict], turns: Sequence[int], part: str
    ) -> list[Score]:
        """The scores with which these utterances of a dialogue enter `dialogue_score`."""
        return [verdicts[turn].parts.get(part) for turn in turns]

    def dialogue_score(self, scores: Iterable[Score]) -> Score:
        return mean_score(scores)

    def verdicts_at(
        self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues, wanted: Sequence[Sequence[int]]
    ) -> list[Verdict]:
        """The verdicts on the `wanted` utterances of each dialogue, all in one list."""
        cases = [self.in_reach(texts, turn) for texts, turns in zip(dialogues, wanted, strict=True) for turn in turns]
        batches = (cases[start : start + TURNS_PER_BATCH] for start in range(0, len(cases), TURNS_PER_BATCH))
        return [verdict for batch in batches for verdict in self.verdicts(tokenizer, batch)]

    def verdicts(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> list[Verdict]:
        """On each dialogue's last utterance. A model that names no faults has only to implement `score_parts`."""
        rows = self.score_parts(tokenizer, dialogues).tolist()
        return [Verdict(dict(zip(self.parts, row, strict=True))) for row in rows]

    def score_parts(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
        """[dialogues, parts], from 0 to 1, for each dialogue's last utterance."""
        raise NotImplementedError

    def merits(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
        """For reranking, [turns]: the score, or NaN where there is none."""
        scores = Scorer(self, tokenizer).score_replies([prompt.answered(reply) for prompt, reply in turns])
        return torch.tensor([torch.nan if score is None else score for score in scores])
