"""Aligns predictions with the tokens of a gold corpus.

Two tools may tokenize one text differently. Spans are moved between tokenizations by counting the characters that
are not whitespace, which both agree on.
"""

import bisect
import itertools
import unicodedata
from collections.abc import Iterable, Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import InputError, plural, quote

_FIX = "Tag the gold file's own tokens, keeping every one, in the same sentences and order."


def _place(corpus: Corpus, role: str, index: int, word: int = 0) -> str:
    sentence = corpus[index]
    if sentence.line is None:
        return corpus.name or f"the {role}"
    return f"{sentence.file}:{sentence.line + (word if corpus.format == 'conll' else 0)}"


def check_alignment(gold: Corpus, predictions: Corpus) -> None:
    """Raises at the first difference between the two corpora's sentences or tokens, or at an untagged sentence."""
    for index, (wanted, found) in enumerate(zip(gold, predictions, strict=False)):
        if wanted.tokens != found.tokens:
            pairs = zip((*wanted.tokens, None), (*found.tokens, None), strict=False)
            word, pair = next((word, pair) for word, pair in enumerate(pairs) if pair[0] != pair[1])
            expected, given = ("the sentence's end" if token is None else quote(token) for token in pair)
            raise InputError(
                f"{_place(predictions, 'predictions', index, word)}: sentence {index + 1}, token {word + 1} "
                f"is {given}, but {_place(gold, 'target', index, word)} has {expected}. {_FIX}"
            )
        if found.spans is None and wanted.spans is not None:
            raise InputError(
                f"{_place(predictions, 'predictions', index)}: sentence {index + 1} has no tags. "
                "Give each token a tag, O if it is outside every entity."
            )
    if len(gold) != len(predictions):
        shared = min(len(gold), len(predictions))
        longer = (gold, "target") if len(gold) > shared else (predictions, "predictions")
        raise InputError(
            f"{predictions.name or 'The predictions'}: has {plural(len(predictions), 'sentence')}, but "
            f"{gold.name or 'the target'} has {len(gold):,}. The first without a partner is sentence {shared + 1}, in "
            f"{_place(*longer, shared)}. {_FIX}"
        )


def _unspaced_tokens(tokens: Iterable[str]) -> list[str]:
    return ["".join(unicodedata.normalize("NFD", token).split()) for token in tokens]


def unspaced_text(tokens: Iterable[str]) -> str:
    """Returns the text without whitespace and in Unicode's NFD, which is the same however it was tokenized."""
    return "".join(_unspaced_tokens(tokens))


def written_name(sentence: Sentence, span: Span) -> str:
    """Returns an entity as its text has it, or as its tokens if the sentence has no text."""
    if sentence.text is None or sentence.offsets is None:
        return sentence.name(span)
    return " ".join(sentence.text[sentence.offsets[span.start][0] : sentence.offsets[span.end - 1][1]].split())


def transfer_spans(sentences: Iterable[Sentence], tokens: Sequence[str]) -> tuple[set[Span], int]:
    """Moves the entities of consecutive sentences onto another tokenization of their text.

    Returns the spans, and how many of them had to be widened to whole tokens.
    """
    new_edges = [0, *itertools.accumulate(map(len, _unspaced_tokens(tokens)))]
    spans, num_widened, offset = set(), 0, 0
    for sentence in sentences:
        edges = list(itertools.accumulate(map(len, _unspaced_tokens(sentence.tokens)), initial=offset))
        for span in sentence.spans or ():
            start = bisect.bisect_right(new_edges, edges[span.start]) - 1
            end = bisect.bisect_left(new_edges, edges[span.end])
            num_widened += (new_edges[start], new_edges[end]) != (edges[span.start], edges[span.end])
            spans.add(Span(start, end, span.label, span.score))
        offset = edges[-1]
    return spans, num_widened
