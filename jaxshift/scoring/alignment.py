"""Checks that predictions are about the gold file's own words."""

from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import InputError, plural, quote

_FIX = "Tag the gold file's own tokens, keeping every one, in the same sentences and order."


def _place(corpus: Corpus, role: str, index: int, word: int = 0) -> str:
    sentence = corpus[index]
    if sentence.line is None:
        return corpus.name or f"the {role}"
    return f"{sentence.file}:{sentence.line + (word if corpus.format == 'conll' else 0)}"


def check_alignment(gold: Corpus, predictions: Corpus) -> None:
    """Raises at the first place where the two differ in anything but their entities."""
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
