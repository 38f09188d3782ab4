"""Folds typographic variants, such as curly and straight quotes, into one form, and names those that a text uses."""

import html
import re
import unicodedata
from collections.abc import Iterable

from jaxshift.corpus import segmentation
from jaxshift.corpus.sentence import Sentence

_APOSTROPHES, _QUOTES, _DASHES = "‘’‚‛‹›ʼ´`′", "“”„‟«»″", "‐‑‒–—―−"
# Not the zero-width joiners, which change how Persian and emoji are spelled.
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_CHARACTERS = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys(_QUOTES, '"')
    | dict.fromkeys(_DASHES, "-")
    | dict.fromkeys(_INVISIBLE, "")
)
_TREEBANK_QUOTES = {"``": '"', "''": '"'}
_TREEBANK_BRACKETS = dict(zip(("-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-"), "()[]{}", strict=True))
_TOKENS = _TREEBANK_QUOTES | _TREEBANK_BRACKETS | {"--": "-"}
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#39);")
# The tokenizer splits a word at these, though not at a plain hyphen or apostrophe.
_JOINERS = frozenset(f"‐‑‒–´`′‘{_INVISIBLE}")
_LETTER_APOSTROPHE = "ʼ"

_PATTERNS = {
    "curly apostrophes": "[‘’‚‛ʼ]",
    "accents for apostrophes": "[´′]|(?<!`)`(?!`)",
    "curly quotes": "[“”„‟″]",
    "guillemets": "[«»‹›]",
    "Treebank quotes": f"^(?:{'|'.join(_TREEBANK_QUOTES)})$",
    "Treebank brackets": f"^(?:{'|'.join(_TREEBANK_BRACKETS)})$",
    "typographic dashes": f"[{_DASHES}]",
    "double hyphens": "^--$",
    "ellipsis characters": "…",
    "HTML entities": _ENTITY.pattern,
    "invisible characters": f"[{_INVISIBLE}]",
    "ligatures": "[\ufb00-\ufb06]",
    "full-width characters": "[\uff01-\uff5e]",
}
_VARIANTS = {name: re.compile(pattern) for name, pattern in _PATTERNS.items()}


def fold(token: str) -> str:
    """Returns a token in plain typography and Unicode's NFKC. One that is invisible becomes empty."""
    if token.isascii() and token.isalnum():
        return token
    unescaped = _ENTITY.sub(lambda match: html.unescape(match[0]), _TOKENS.get(token, token))
    return unicodedata.normalize("NFKC", unescaped.translate(_CHARACTERS))


def variants(token: str) -> list[str]:
    """Returns the names of the variants in a token, such as "curly quotes"."""
    return [name for name, pattern in _VARIANTS.items() if pattern.search(token)]


def _rejoined(tokens: Iterable[str], offsets: Iterable[tuple[int, int]]) -> list[str]:
    """Returns the tokens of raw text as they would have been split, had it been typed plainly."""
    pieces: list[list[str]] = []
    before, last_end = "", -1
    for token, (start, end) in zip(tokens, offsets, strict=True):
        if start == last_end and (token in _JOINERS or before in _JOINERS):
            pieces[-1].append(token)
        else:
            pieces.append([token])
        before, last_end = token, end
    words: list[str] = []
    for piece in pieces:
        is_whole = len(piece) == 1 and _LETTER_APOSTROPHE not in piece[0]
        # The last word keeps a final full stop from being read as the end of a sentence.
        words += piece if is_whole else segmentation.words(f"{fold(''.join(piece))} x", "en")[:-1]
    return words


def folded_tokens(sentence: Sentence) -> tuple[str, ...]:
    """Returns a sentence's tokens in plain typography."""
    tokens = sentence.tokens if sentence.offsets is None else _rejoined(sentence.tokens, sentence.offsets)
    return tuple(filter(None, map(fold, tokens))) or sentence.tokens
