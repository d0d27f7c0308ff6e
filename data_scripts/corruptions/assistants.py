"""Faults of fluent assistants, planted in real chats. Each chat ends with the faulty turn.

The first three only change the order of what was really said, after Wu, Wang and Wang.
"""

import re
from collections import defaultdict
from random import Random

from hf_ssn.data_scripts.corruptions.base import Chat, Corpus, Corruption, Said

SENTENCE = re.compile(r"\S.*?(?:(?<!\d)[.!?](?=\s|\Z)|(?=\n)|\Z)")
ASKS_FOR_A_DETAIL = re.compile(
    r"(?i)(?:what(?:'s| is| are) (?:your|the)|(?:what|which) (?:\w+ ){1,2}(?:would|do|are|will) you|how many|"
    r"(?:when|where) (?:would|do|are|will) you|(?:may|can|could) (?:I (?:please )?(?:have|get)|"
    r"you (?:please )?(?:provide|give|tell)(?: me)?(?: with)?) (?:your|the))\b.*\?\Z"
)
WITHHOLDS = re.compile(r"(?i)\?|\b(?:no|not|sorry|any|but|actually|or)\b|n['’]t\b")
NUMBER = re.compile(r"(?<![\w.,:])[A-Z]?\d+(?![\d,]*\d|[A-Z]|st|nd|rd|th|\. )")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*")
TEMPLATE_TOKENS = ("<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<|end|>", "</s>", "<end_of_turn>", "[/INST]")
USER_HEADERS = ("\nUser: ", "\n\nHuman: ", "\n\n### User:\n", "<|im_end|>\n<|im_start|>user\n", "\nCustomer: ")
PLACEHOLDERS = ("{{name}}", "{value}", "[INSERT NAME]", "${item.title}", "%s", "<PLACEHOLDER>", "undefined")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _likeness(one: str, other: str) -> float:
    return len(_words(one) & _words(other)) / max(1, len(_words(one) | _words(other)))


class AssistantFault(Corruption):
    """One that only an assistant's reply to a user can have."""

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        if (chat.side(turn - 1), chat.side(turn)) != ("user", "bot"):
            return None
        return self.broken(Chat(chat[: turn + 1]), chat, rng)

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        """`opening`, which is the start of `whole`, with the fault in its last turn."""
        raise NotImplementedError

    def ending(self, chat: Chat, text: str) -> Chat | None:
        return chat.spliced(len(chat) - 1, len(chat), Said(chat[-1].speaker, text, self.fault))


class QuestionAfterAnswer(AssistantFault):
    """A request for a detail is asked after its answer, in place of the reply's last sentence."""

    name = "question_after_answer"
    fault = "forgetting"

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        asked = [
            (turn, sentences[-1])
            for turn in opening.own_turns(len(opening) - 1)
            if (sentences := SENTENCE.findall(opening[turn].text)) and ASKS_FOR_A_DETAIL.match(sentences[-1])
            if opening.side(turn + 1) == "user" and not WITHHOLDS.search(opening[turn + 1].text)
        ]
        if not asked or not (reply := SENTENCE.findall(opening[-1].text)):
            return None
        turn, question = rng.choice(asked)
        if _likeness(question, opening[-1].text) > 0.25:  # The assistant really had to ask again.
            return None
        rest = opening[turn].text.removesuffix(question).strip()
        moved = opening.spliced(turn, turn + 1, opening[turn]._replace(text=rest)) if rest else opening
        return self.ending(moved, opening[-1].text.rpartition(reply[-1])[0] + question)


class OtherRun(AssistantFault):
    """An earlier reply comes again, in the words of another run of the same task."""

    name = "other_run"
    fault = "repetition"

    def __init__(self, corpus: Corpus) -> None:
        self.runs: defaultdict[str, list[Chat]] = defaultdict(list)
        self.tasks = dict(zip(corpus.chats, corpus.tasks, strict=False))
        for chat, task in self.tasks.items():
            self.runs[task].append(chat)

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        others = (run for run in self.runs[self.tasks.get(whole, "")] if run != whole)
        replies = [said.text for run in others for turn, said in enumerate(run) if run.side(turn) == "bot"]
        if not replies or not (earlier := opening.own_turns(len(opening) - 1)[-2:]):
            return None
        said = opening[rng.choice(earlier)].text
        again = max(replies, key=lambda text: _likeness(text, said))
        is_a_loop = _likeness(again, said) > max(0.4, _likeness(again, opening[-1].text) + 0.15)
        return self.ending(opening, again) if is_a_loop else None


class LateAnswer(AssistantFault):
    """All but the first sentence of an answer comes one exchange late, after the user has asked something else."""

    name = "late_answer"
    fault = "ignored_request"

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        turn = len(opening) - 3
        if turn < 1 or opening.side(turn) != "bot" or "?" not in opening[-2].text:
            return None
        first, *rest = SENTENCE.findall(answer := opening[turn].text) or [""]
        if len(rest) < 2 or first.endswith(":") or _likeness(answer, opening[-1].text) > 0.25:
            return None
        early = opening.spliced(turn, turn + 1, opening[turn]._replace(text=first))
        return self.ending(early, answer.partition(first)[2].strip())


class ChangedDetail(AssistantFault):
    """A detail that the reply takes from one of the user's messages is changed."""

    fault = "contradiction"
    pattern: re.Pattern[str]

    def another(self, detail: str, rng: Random) -> str:
        raise NotImplementedError

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        told = " ".join(said.text for turn, said in enumerate(opening) if opening.side(turn) == "user")
        reply, known = opening[-1].text, set(self.pattern.findall(told))
        if not (details := [detail for detail in self.pattern.findall(reply) if detail in known]):
            return None
        old = rng.choice(details)
        if any((new := self.another(old, rng)) in said.text for said in opening):
            return None
        return self.ending(opening, self.pattern.sub(lambda found: new if found[0] == old else found[0], reply))


class ChangedNumber(ChangedDetail):
    name = "changed_number"
    pattern = NUMBER

    def another(self, detail: str, rng: Random) -> str:
        place = rng.randrange(detail[0].isalpha(), len(detail))
        return f"{detail[:place]}{rng.randint(2, 9)}{detail[place + 1 :]}"


class ChangedName(ChangedDetail):
    """The new name stands after the same word in another chat, so that a city mostly becomes a city."""

    name = "changed_name"
    pattern = NAME

    def __init__(self, corpus: Corpus) -> None:
        self.after: defaultdict[str, list[str]] = defaultdict(list)
        self.before: defaultdict[str, list[str]] = defaultdict(list)
        for text in (said.text for chat in corpus.chats for said in chat):
            for found in NAME.finditer(text):
                word = f"{text[max(0, found.start() - 30) : found.start()].split()[-1]} {found[0].count(' ')}"
                self.after[word].append(found[0])
                self.before[found[0]].append(word)

    def another(self, detail: str, rng: Random) -> str:
        return rng.choice(self.after[rng.choice(self.before[detail])]) if self.before[detail] else detail


class CutOff(AssistantFault):
    """The reply stops between two words of a sentence, as at a limit on tokens."""

    name = "cut_off"
    fault = "cut_off"

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        reply = opening[-1].text
        cuts = [found.end() for found in re.finditer(r" [a-z]+(?= \w+ \w)", reply) if found.start() > 30]
        return self.ending(opening, reply[: rng.choice(cuts)]) if cuts else None


class Leak(AssistantFault):
    """The reply shows a template's token, has a placeholder for a name, or goes on with the user's next turn."""

    name = "leak"
    fault = "leak"

    def broken(self, opening: Chat, whole: Chat, rng: Random) -> Chat | None:
        reply = opening[-1].text
        leaks = [reply + rng.choice(TEMPLATE_TOKENS)]
        leaks += [reply + rng.choice(USER_HEADERS) + said.text for said in whole[len(opening) :][:1]]
        leaks += [reply.replace(name, rng.choice(PLACEHOLDERS)) for name in NAME.findall(reply)[:1]]
        return self.ending(opening, rng.choice(leaks))


ASSISTANT_FAULTS: tuple[type[Corruption], ...] = (
    QuestionAfterAnswer,
    OtherRun,
    LateAnswer,
    ChangedNumber,
    ChangedName,
    CutOff,
    Leak,
)
