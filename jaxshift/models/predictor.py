"""The interface to anything that finds entities. It needs no JAX, so that scoring can depend on it."""

import abc
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from jaxshift.corpus.blocks import chunks
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.documents import joined
from jaxshift.corpus.sentence import Sentence, Span, with_prediction
from jaxshift.errors import InputError, plural, quote
from jaxshift.progress import progress_bar

if TYPE_CHECKING:
    from jaxshift.models.file_tagging import Pipeline
    from jaxshift.models.training_record import TrainingRecord


class Prediction(NamedTuple):
    """What a predictor found in one sentence.

    Attributes:
        spans: The entities, counted in tokens. Each has a `score` if the predictor has confidences.
        probabilities: The probability of each word's predicted tag, `O` included; None if the predictor has none.
    """

    spans: Sequence[Span]
    probabilities: Sequence[float] | None = None


def _default(value: object) -> Any:
    """Returns a default that only instances see. A dataclass that inherits a plain one takes it for its field's."""

    class Default:
        def __get__(self, instance: object, owner: type) -> object:
            if instance is None:
                raise AttributeError("Only instances have this attribute.")
            return value

    return Default()


def place_of(sentence: Sentence) -> str:
    """Names a sentence in a message."""
    return f"{sentence.file}:{sentence.line}" if sentence.line else quote(sentence.text or " ".join(sentence.tokens))


class Predictor(abc.ABC):
    """Anything that finds entities in sentences. A subclass implements `predict_spans`, and may set any attribute.

    Attributes:
        name: What reports call it.
        types: The entity types that it can find; empty if that shows only in its output.
        tags: Its tags, if it predicts one for each word.
        training: How jaxshift trained it; None for a model from elsewhere.
    """

    name: str = _default("The predictor")
    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = _default(())
    training: "TrainingRecord | None" = None
    _words_at_once = 16384

    @abc.abstractmethod
    def predict_spans(self, sentences: Sequence[Sentence]) -> Iterable[Prediction | Iterable[Span]]:
        """Returns for each sentence its spans, or a `Prediction`. It is given a few thousand words at a time."""

    def predictions(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, Prediction]]:
        """Yields each sentence with its checked prediction, whose spans are a sorted tuple, in constant memory."""
        for chunk in chunks(sentences, self._words_at_once):
            rows = list(self.predict_spans(chunk))
            if len(rows) != len(chunk):
                raise InputError(
                    f"{self.name}: returned {plural(len(rows), 'row')} for {plural(len(chunk), 'sentence')}. "
                    "Return one for each, with an empty list where there is no entity."
                )
            for sentence, row in zip(chunk, rows, strict=True):
                yield sentence, self._checked(row, sentence)

    def stream(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Yields each sentence with its character offsets and the entities found in it, in constant memory."""
        for sentence, prediction in self.predictions(sentences):
            yield with_prediction(sentence, tuple(prediction.spans))

    def tag(self, corpus: Corpus) -> Corpus:
        """Returns the corpus with the entities found in place of any that it had."""
        if not isinstance(corpus, Corpus):
            raise InputError("Tagger.tag takes a Corpus. Make one with jaxshift.read or Corpus.from_texts.")
        tagged = []
        with progress_bar(f"Tagging {corpus.name}", len(corpus)) as advance:
            for sentence in self.stream(corpus):
                tagged.append(dataclasses.replace(sentence, spans=sentence.entities) if sentence.spans else sentence)
                advance(1)
        return dataclasses.replace(corpus, sentences=tagged)

    @overload
    def __call__(self, text: str, *, language: str = "en") -> list[Span]: ...
    @overload
    def __call__(self, text: list[str], *, language: str = "en") -> list[list[Span]]: ...
    def __call__(self, text: Any, *, language: str = "en") -> Any:
        """Returns the entities of a raw text, with their characters and their offsets in it; or of each in a list."""
        texts = [text] if isinstance(text, str) else list(text)
        found: list[list[Span]] = [[] for _ in texts]
        for document in self.tag(Corpus.from_texts(texts, language=language)).documents():
            found[int(document[0].document or 0)] = list(joined(document.sentences).entities)
        return found[0] if isinstance(text, str) else found

    def _tag_exactly(self, corpus: Corpus) -> Corpus:
        """Tags for scoring. A predictor of characters cuts a word where its entity starts or ends inside one."""
        return self.tag(corpus)

    def _warnings(self) -> list[str]:
        """Returns what to beware of in its predictions so far."""
        return []

    def _pipeline(self) -> "Pipeline | None":
        """Returns its steps apart, if all but the network's can run in other processes."""
        return None

    def _checked(self, row: Prediction | Iterable[Span], sentence: Sentence) -> Prediction:
        def refusal(cause: str, fix: str) -> InputError:
            return InputError(f"{self.name}: returned {cause} for {place_of(sentence)}. {fix}.")

        found, probabilities = row if isinstance(row, Prediction) else (row, None)
        if not isinstance(found, Iterable):
            raise refusal(quote(found), "Return a list of Span(start, end, label), empty if there is no entity")
        num_words, spans = len(sentence.tokens), []
        for span in found:
            if not isinstance(span, Span) or not isinstance(span.label, str) or not span.label:
                raise refusal(quote(span), "Return each entity as Span(start, end, label)")
            if not (span.start in range(num_words) and span.end in range(num_words + 1) and span.start < span.end):
                cause = f"a span from {span.start} to {span.end}, outside the {plural(num_words, 'token')},"
                raise refusal(cause, "Count tokens from 0, and let the end be one past the last")
            if span.score is not None and not 0 <= span.score <= 1:
                raise refusal(f"the score {span.score}", "Give a number from 0 to 1, or None")
            # Other libraries give NumPy's numbers, which JSON cannot hold.
            score = None if span.score is None else float(span.score)
            spans.append(Span(int(span.start), int(span.end), span.label, score, span.prefixes))
        if probabilities is not None:
            probabilities = list(map(float, probabilities))
            if len(probabilities) != num_words or not all(0 <= value <= 1 for value in probabilities):
                raise refusal(f"the probabilities {quote(probabilities)}", "Give one from 0 to 1 for each token")
        return Prediction(tuple(sorted(spans)), probabilities)
