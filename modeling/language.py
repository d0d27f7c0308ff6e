"""Whether an exchange is in another language than English. Nonsense in an English chat is not: it is to be judged."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex
from transformers import PreTrainedTokenizerBase

from .sentences import prose, sentences

WORD = regex.compile(r"[\p{L}\p{M}]+")
OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{M}]")
ENGLISH = frozenset(
    """about after again all and any are ask at back be because been before but by can could did didn does doesn
    don for from get give go going good got great had has have he hello help her here him his how if into it its
    just know like ll look love make many mean means more much my need new nice not now of off one only or other
    our out please really right said say see she should some sorry still sure tell than thank thanks that the
    their them then there these they thing think this those time to today too try up us use very want way we
    well were what when where which who why with word work would yeah yes you your""".split()
)
# The commonest words of other languages in the Latin script, apart from those that English text also has.
FOREIGN = frozenset(
    """el la los las una que qué por para con del es está estás estoy muy pero gracias hola cómo como dónde quiero
    puedo puede tengo tiene usted su sus lo al mi tu en de un bien buenos días sí necesito favor y se le les des
    du une est et je vous nous il elle pas ne avec pour dans sur qui oui merci bonjour votre mon suis êtes ce au
    très avez ai ça où der das und ist nicht ich sie wir ein eine einen mit für auf zu wie wo bitte danke ja
    nein haben habe mein meine ihre ihnen kann sind sehr auch es geht guten dir mir che dove non sono della di grazie
    ciao buongiorno è gli ho hai mio questo não você obrigado obrigada olá uma um os meu minha eu tudo bem sim
    seu sua het een niet ik jij zijn voor maar bedankt hoe mijn uw goed och att jag är inte det på tack hej og
    er jeg ikke har nie jest się jak czy dziękuję tak na jsem bir bu için değil evet hayır merhaba nasıl mı
    teşekkür saya anda yang tidak dan ini itu apa terima kasih dengan untuk ang ng mga ako sa ka tôi bạn không
    là của có și în nu este egy nem hogy ei että kiitos""".split()
)
INFORMAL = frozenset("yo bruh bro dude lol lmao omg idk btw pls plz thx gonna wanna yep yup nope hey hi".split())
FEWEST_WORDS = 5
FEWEST_SIGNS = 3
"""Of another language, in one message. Fewer may be a name, a dish or a formula."""


class Counts(NamedTuple):
    """Of a text's words. `unusual` are those of `FOREIGN`, and those with letters that English lacks."""

    words: tuple[str, ...]
    english: int
    unusual: int

    def is_foreign(self, fewest_signs: int) -> bool:
        return self.unusual > 2 * self.english and self.unusual >= fewest_signs + len(self.words) // 15


@lru_cache(maxsize=2048)
def _counts(text: str) -> Counts:
    words = tuple(WORD.findall(" ".join(sentences(prose(text))).lower()))
    # Scripts without spaces make one word of a whole clause.
    unusual = {
        word: -(-len(OTHER_SCRIPT.findall(word)) // 3) or word in FOREIGN or not word.isascii() for word in words
    }
    return Counts(words, sum(word in ENGLISH or word in INFORMAL for word in words), sum(unusual.values()))


def _is_unknown(tokenizer: PreTrainedTokenizerBase, words: Sequence[str], english: int) -> bool:
    """Whether they are mostly words that an English vocabulary lacks. Those of a few letters are in every one."""
    telling = [word for word in words if len(word) > 3]
    if english > len(words) / 10 or not telling:
        return False
    return tokenizer.convert_tokens_to_ids(telling).count(tokenizer.unk_token_id) > len(telling) / 2


def is_foreign(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> bool:
    """Whether the last utterance, or the one that it answers, clearly is. Where those do not tell, all of them do."""
    counts = list(map(_counts, texts))
    if any(own.is_foreign(FEWEST_SIGNS) for own in counts[-2:]):
        return True
    if all(own.english > max(own.unusual, len(own.words) / 10) for own in counts[-2:]):
        return False
    words = tuple(word for own in counts for word in own.words)
    whole = Counts(words, sum(own.english for own in counts), sum(own.unusual for own in counts))
    unknown = sum(_is_unknown(tokenizer, own.words, own.english) for own in counts)
    return whole.is_foreign(2) or (
        unknown > 1 and len(words) >= FEWEST_WORDS and _is_unknown(tokenizer, words, whole.english)
    )
