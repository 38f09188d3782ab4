"""Splits raw text into sentences and words the way NER corpora are, so that tokenization does not look like shift."""

import functools
import itertools
from collections.abc import Iterable, Iterator

import regex
import sentencex

from jaxshift.corpus.sentence import Sentence, find_tokens, shared_word
from jaxshift.errors import InputError

# Penn Treebank conventions, plus the tokens of social media. docs/corpora.md says why this is not a library call.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}\p{{Variation_Selector}}]]"
_WORD = regex.compile(
    rf"""
      (?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]'’”]
    | [\w.+\-]{{1,64}}@[\w\-]+(?:\.[\w\-]+)+
    | [@\#]{_LETTER}+ | &(?:amp|lt|gt|quot);
    | (?<!\S)(?:[:;=][\-']?[()DPp/]+|<3)(?!\S)
    | (?<=\w|\s)['’](?i:s|m|d|re|ve|ll)\b
    | (?P<word>{_LETTER}+(?:(?:[\-.&/'’]|(?<=\d)[,:](?=\d)){_LETTER}+)*)(?P<dot>\.(?!\.))?
    | \.{{2,}} | -{{2,}} | [!?]+ | `` | ''
    | (?=\S)\X
    """,
    regex.VERBOSE | regex.VERSION1,
)
_INSIDE_WORD = regex.compile(rf"(?<={_LETTER}){_LETTER}", regex.VERSION1)
_ENGLISH_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’]t|['’](?:s|m|d|re|ve|ll))$")
_ELISION = regex.compile(r"(?i)(?:\p{L}{1,2}|\p{L}*qu|\p{L}+ll)['’](?=\w)")
_ELIDING_LANGUAGES = frozenset({"fr", "it", "ca"})
_FINISHED = regex.compile(r"""[.!?…。]["'’”»)\]]*$""")
_INITIALS = regex.compile(r"(?:\p{L}\.)+\p{L}")
_SENTENCE_END = regex.compile(r"""[\s"'’”»)\]]*$|["'’”»)\]]""")
_NOT_CLOSING = regex.compile(r"""[^\s"'’”»)\]]""", regex.REVERSE)
# A few characters, such as the Arabic number sign, form one character with whatever follows.
_JOINS_A_SPACE = regex.compile(r"\p{Grapheme_Cluster_Break=Prepend}")
_MAX_CACHED, _MAX_CACHED_LENGTH = 1 << 17, 40
# German writes an ordinal as a number and a full stop, and the noun after it with a capital.
_GERMAN_ORDINAL = regex.compile(
    r"(?i)\b(?:d(?:er|ie|as|e[mns])|[ai]m|vom|zu[mr]|beim|ins|ab|seit|(?:sein|ihr|unser|jed)e?[mnrs]?) \d{1,3}\.$"
)
_GERMAN_MONTH = regex.compile(
    r"(?:Januar|Jänner|Februar|März|April|Mai|Ju[nl]i|August|(?:Sept|Nov|Dez)ember|Oktober)\b"
)
_DAY = regex.compile(r"\b\d{1,2}\.$")


def is_word_edge(text: str, position: int) -> bool:
    """Returns whether a word can start or end there, as one can anywhere in a script without spaces."""
    return not _INSIDE_WORD.match(text, position)


def _apostrophe_split(word: str, language: str) -> int:
    """Returns where `don't` or `l'eau` splits, or 0."""
    if "'" not in word and "’" not in word:
        return 0
    if language in _ELIDING_LANGUAGES:
        return match.end() if (match := _ELISION.match(word)) else 0
    return match.start() if language == "en" and (match := _ENGLISH_CLITIC.search(word)) else 0


def _scan(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each word. This defines what a word is; `words` gives the same more quickly."""
    for match in _WORD.finditer(text):
        start, end = match.span()
        if (word := match["word"]) is None:
            yield start, end
            continue
        if split := _apostrophe_split(word, language):
            yield start, start + split
            start += split
        # The sentence splitter did not stop at an inner full stop, so it belongs to an abbreviation.
        if match["dot"] and _SENTENCE_END.match(text, end) and not _INITIALS.fullmatch(word):
            yield start, end - 1
            start = end - 1
        yield start, end


class _Pieces(dict[str, tuple[str, ...]]):
    """A cache of the tokens of each space-separated piece inside a sentence, since most pieces recur."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, piece: str) -> tuple[str, ...]:
        found = _plain_words(piece, ",") or _scanned_words(f" {piece} x", self._language)[:-1]
        if len(self) >= _MAX_CACHED:
            self.clear()
        if len(piece) <= _MAX_CACHED_LENGTH:
            self[piece] = found
        return found


_pieces = functools.cache(_Pieces)


def _plain_words(piece: str, punctuation: str) -> tuple[str, ...]:
    """Returns the words of ASCII letters with or without this punctuation after them; nothing for any other piece."""
    word = piece.removesuffix(punctuation)
    if not (word.isascii() and word.isalpha()):
        return ()
    return (piece,) if word == piece else (shared_word(word), punctuation)


def _scanned_words(text: str, language: str) -> tuple[str, ...]:
    return tuple([shared_word(text[start:end]) for start, end in _scan(text, language)])


def words(text: str, language: str) -> tuple[str, ...]:
    """Returns the words of one sentence. Only white space falls between them."""
    language = _language_code(language)
    last_letter = _NOT_CLOSING.search(text)
    # The end of a sentence has rules of its own, and so has an apostrophe at its very start.
    last_space = text.rfind(" ", 0, last_letter.start()) if last_letter else -1
    if last_space < 0 or text[0] in "'’" or (not text.isascii() and _JOINS_A_SPACE.search(text)):
        return _scanned_words(text, language)
    inner = map(_pieces(language).__getitem__, text[:last_space].split(" "))
    last = _plain_words(text[last_space + 1 :], ".") or _scanned_words(text[last_space:], language)
    return (*itertools.chain.from_iterable(inner), *last)


def word_offsets(text: str, language: str) -> tuple[tuple[int, int], ...]:
    """Returns the start and end of each word of one sentence."""
    return find_tokens(words(text, language), text) or ()


@functools.cache
def _language_code(language: str) -> str:
    if not (match := regex.fullmatch(r"([a-z]{2,3})([-_]\w+)*", language.lower())):
        raise InputError(f"--language={language} is not a language code. Give one such as en, de or pt-BR.")
    return match[1]


def sentence(
    whole: str, language: str, document: str | None = None, start: int = 0, end: int | None = None
) -> Sentence:
    """Returns a text that is not blank, or a part of it, as one unlabelled sentence."""
    text = whole[start:end]
    tokens = words(text, language)
    return Sentence(tokens, None, document, text, find_tokens(tokens, text), char_start=start, document_text=whole)


def is_wrapped(lines: Iterable[str]) -> bool:
    """Returns whether lines end because they are full, as in an e-mail, rather than with their message."""
    lines = [line.strip() for line in lines]
    breaks = [(line, following) for line, following in itertools.pairwise(lines) if line and following]
    if not breaks:
        return False
    margin = sorted(len(line) for line, _ in breaks)[int(0.9 * len(breaks))]
    # A wrapped line has no room for the next word, and its sentence goes on in lower case.
    full = sum(len(line) + 1 + len(following.split()[0]) > 0.9 * margin for line, following in breaks)
    running_on = sum(following[0].islower() and not _FINISHED.search(line) for line, following in breaks)
    ends = [line for line, following in itertools.pairwise([*lines, ""]) if line and not following]
    finished = sum(bool(_FINISHED.search(line)) for line in ends)
    return (
        30 <= margin <= 132
        and full >= 0.7 * len(breaks)
        and 2 * running_on >= len(breaks)
        and 3 * finished >= len(ends)
    )


def _continues(before: str, after: str, language: str) -> bool:
    ending = before[-20:]
    return language == "de" and bool(
        _GERMAN_ORDINAL.search(ending) or (_DAY.search(ending) and _GERMAN_MONTH.match(after))
    )


def _passage_ranges(passage: str, language: str) -> list[tuple[int, int]]:
    """Returns the start and end of each sentence of a line or paragraph."""
    language = _language_code(language)
    ranges: list[tuple[int, int]] = []
    before, end = "", 0
    for piece in sentencex.segment(language, passage):
        if piece := piece.strip():
            start = passage.index(piece, end)
            end = start + len(piece)
            ranges.append((ranges.pop()[0] if _continues(before, piece, language) else start, end))
            before = piece
    return ranges


def sentence_ranges(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each sentence of a document. A line ends one, unless the lines are wrapped."""
    passages = text.splitlines(keepends=True)
    if len(passages) > 1 and is_wrapped(passages):
        # As many spaces take the place of a line end, so that offsets hold.
        unwrapped = (line.rstrip().ljust(len(line)) for line in passages)
        passages = ["".join(run) for _, run in itertools.groupby(unwrapped, key=str.isspace)]
    position = 0
    for passage in passages:
        indent = position + len(passage) - len(passage.lstrip())
        yield from ((indent + start, indent + end) for start, end in _passage_ranges(passage.strip(), language))
        position += len(passage)


def passages(lines: Iterable[str], *, wrapped: bool) -> Iterator[str]:
    """Yields each line that is not blank, or if the lines are wrapped, each paragraph."""
    runs = (run for is_text, run in itertools.groupby(map(str.strip, lines), key=bool) if is_text)
    return map(" ".join, runs) if wrapped else itertools.chain.from_iterable(runs)


def split_passages(texts: Iterable[str], language: str) -> Iterator[Sentence]:
    """Yields the sentences of each line or paragraph."""
    for passage in texts:
        for start, end in _passage_ranges(passage, language):
            yield sentence(passage, language, None, start, end)
