"""Varies training sentences towards what `transformers.pipeline` reads: raw text, whose every subword it tags.

A corpus gives each word a space before it, and seldom has handles or links. In raw text, punctuation is attached to its
word, which changes RoBERTa's subwords, and a name may stand inside a handle or link.
"""

import itertools
import random
import re
import string
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from jaxshift.corpus.sentence import Sentence
from jaxshift.models.tokenizer import WordTokenizer

_ATTACHED_ONE_IN, _INSERTED_ONE_IN = 2, 7
_CLOSING = re.compile(r"[.,;:!?%)\]}”’»…]+|['’](?i:s|m|d|re|ve|ll)?|(?i:n['’]t)")
_OPENING = re.compile(r"[(\[{“‘«$£€]")
_LONGEST_HANDLE = 15


class Varied(NamedTuple):
    """A sentence's subword ids, word by word, and the index of the word that was inserted, if one was."""

    pieces: list[list[int]]
    inserted: int | None = None


def attached_words(sentence: Sentence) -> list[bool]:
    """Returns whether each word follows the last without a space: as in its text, or else as English is typed."""
    tokens, offsets = sentence.tokens, sentence.offsets
    if offsets and any(end == start for (_, end), (start, _) in itertools.pairwise(offsets)):
        return [index > 0 and offsets[index - 1][1] == start for index, (start, _) in enumerate(offsets)]
    attached, is_quoted, follows_opening = list[bool](), False, False
    for word in tokens:
        is_quoted ^= word == '"'
        closes = not is_quoted if word == '"' else bool(_CLOSING.fullmatch(word))
        attached.append(bool(attached) and (closes or follows_opening))
        follows_opening = is_quoted if word == '"' else bool(_OPENING.fullmatch(word))
    return attached


def _web_word(sentence: Sentence, rng: random.Random) -> str:
    """Returns a handle, hashtag, address or link, made of one of the sentence's names if it has any."""
    names = [sentence.tokens[span.start : span.end] for span in sentence.spans or ()]
    parts = rng.choice(names) if names else rng.choices(sentence.tokens, k=2)
    stem = rng.choice(("", "", "_")).join(filter(str.isalnum, parts))[:_LONGEST_HANDLE] or "news"
    stem = rng.choice((stem, stem, stem.lower()))
    code = "".join(rng.choices(string.ascii_letters + string.digits, k=8))
    handles = f"@{stem}", f"@{stem}", f"@{stem}{rng.randrange(100)}", f"#{stem}", f"#{stem}"
    return rng.choice((*handles, f"{stem}@mail.com", f"https://t.co/{code}", f"http://www.{stem}.com/{code[:3]}"))


def as_typed(sentence: Sentence, pieces: Sequence[list[int]], tokenizer: WordTokenizer) -> Varied:
    """Returns some sentences with their punctuation attached, and some with a handle or link outside their entities.

    The words alone decide which, so every host and every resumed run agrees.
    """
    seed = zlib.crc32(" ".join(sentence.tokens).encode(errors="replace"))
    varied = list(pieces)
    if seed % _ATTACHED_ONE_IN == 0 and not sentence.subwords:
        for index, is_attached in enumerate(attached_words(sentence)):
            if is_attached:
                varied[index] = tokenizer.attached(sentence.tokens[index]) or varied[index]
    if seed % _INSERTED_ONE_IN or not varied:
        return Varied(varied)
    rng = random.Random(seed)
    inside = {index for span in sentence.spans or () for index in range(span.start + 1, span.end)}
    anywhere = rng.choice([index for index in range(len(varied) + 1) if index not in inside])
    place = rng.choice((0, len(varied), anywhere, anywhere))
    varied[place:place] = tokenizer.pieces([Sentence((_web_word(sentence, rng),))])[0]
    return Varied(varied, place)
