"""Raw text to sentences and words, cut the way NER corpora are, so that tokenization does not look like shift."""

import sys
from collections.abc import Iterator

import regex
import sentencex

from jaxshift.corpus.sentence import Sentence, shared_pair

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
_ENGLISH_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’]t|['’](?:s|m|d|re|ve|ll))$")
_ELISION = regex.compile(r"(?i)(?:\p{L}{1,2}|\p{L}*qu|\p{L}+ll)['’](?=\w)")
_ELIDING_LANGUAGES = frozenset({"fr", "it", "ca"})
_SENTENCE_END = regex.compile(r"""[\s"'’”»)\]]*$|["'’”»)\]]""")


def _apostrophe_cut(word: str, language: str) -> int:
    """Returns where `don't` or `l'eau` parts, or 0."""
    if "'" not in word and "’" not in word:
        return 0
    if language in _ELIDING_LANGUAGES:
        return match.end() if (match := _ELISION.match(word)) else 0
    return match.start() if language == "en" and (match := _ENGLISH_CLITIC.search(word)) else 0


def word_offsets(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each word of one sentence. Only white space falls between them."""
    for match in _WORD.finditer(text):
        start, end = match.span()
        if (word := match["word"]) is None:
            yield start, end
            continue
        if cut := _apostrophe_cut(word, language):
            yield start, start + cut
            start += cut
        # The sentence splitter did not stop at an inner full stop, so it belongs to an abbreviation.
        if match["dot"] and _SENTENCE_END.match(text, end):
            yield start, end - 1
            start = end - 1
        yield start, end


def split_text(text: str, *, language: str, document: str | None = None) -> Iterator[Sentence]:
    """Yields the unlabelled sentences of a passage."""
    language = regex.split(r"[-_]", language.lower())[0]
    for piece in sentencex.segment(language, text):
        if piece := piece.strip():
            offsets = tuple(shared_pair(*pair) for pair in word_offsets(piece, language))
            tokens = tuple(sys.intern(piece[start:end]) for start, end in offsets)
            yield Sentence(tokens, document=document, text=piece, offsets=offsets)
