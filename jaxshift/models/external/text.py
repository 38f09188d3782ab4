"""A predictor that reads raw text, and answers in characters or with bare names."""

import bisect
import collections
import dataclasses
import itertools
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from jaxshift.corpus import names
from jaxshift.corpus.blocks import chunks
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span, with_prediction, with_text
from jaxshift.errors import InputError, plural, quote
from jaxshift.files import PathLike
from jaxshift.models.external.answers import Answers, UnversionedAnswers, code_digest
from jaxshift.models.predictor import Predictor, place_of
from jaxshift.models.text_cache import TextCache
from jaxshift.progress import progress_bar

_NUM_SHOWN = 5
_SHAPES = "Return each entity as (start, end, type), with a score as a fourth item if it has one"


class _Answer(NamedTuple):
    """What was found in one text: `(start, end, type, score)` in characters, and the names that are not in it."""

    spans: list[tuple[int, int, str, float | None]]
    absent: list[str]


def _has_offsets(entity: Any) -> bool:
    if isinstance(entity, Mapping):
        return "start" in entity and "end" in entity
    return isinstance(entity, list | tuple) and not all(isinstance(item, str) for item in entity)


def _character_span(entity: Any, text: str) -> tuple[int, int, str, float | None]:
    """Returns a checked entity, or raises a `ValueError` with the cause and the fix."""
    fields = entity
    if isinstance(entity, Mapping):
        named = names.fields_of(entity)
        label = next((named[key] for key in names.TYPE_KEYS if key in named), None)
        fields = named.get("start"), named.get("end"), label, named.get("score")
    if not isinstance(fields, list | tuple) or len(fields) not in (3, 4):
        raise ValueError(f"returned {quote(entity)}. {_SHAPES}")
    padded: list[Any] = [*fields, None]
    start, end, label, score = padded[:4]
    if not all(isinstance(offset, numbers.Integral) for offset in (start, end)) or not isinstance(label, str):
        raise ValueError(f"returned {quote(entity)}. {_SHAPES}")
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"returned offsets from {start} to {end} in a text of {plural(len(text), 'character')}. "
            "Count characters from 0, and let the end be one past the last"
        )
    if not label or not text[start:end].strip():
        raise ValueError(f"returned {quote(entity)}, which has no type or covers only spaces. {_SHAPES}")
    if score is not None and not (isinstance(score, numbers.Real) and 0 <= float(score) <= 1):
        raise ValueError(f"returned the score {quote(score)}. Give a number from 0 to 1, or none")
    return int(start), int(end), label, None if score is None else float(score)


def _answer(row: Any, text: str) -> _Answer:
    if isinstance(row, Iterable) and not isinstance(row, str | Mapping) and not hasattr(row, "model_dump"):
        row = list(row)
        if not row or any(map(_has_offsets, row)):
            return _Answer([_character_span(entity, text) for entity in row], [])
    located = names.locate(row, text)
    spans = [(span.start, span.end, span.label, span.score) for span in located.spans]
    return _Answer(spans, [name.text for name in located.missing])


def _token_spans(answer: _Answer, sentence: Sentence) -> list[Span]:
    """Widens each entity to the words that it touches."""
    offsets = sentence.offsets or ()
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    spans = (
        Span(bisect.bisect_right(ends, start), bisect.bisect_left(starts, end), label, score)
        for start, end, label, score in answer.spans
    )
    return list(dict.fromkeys(span for span in spans if span.start < span.end))


def _cut_at_edges(sentence: Sentence, answer: _Answer) -> Sentence:
    """Returns the sentence with each word cut wherever an entity starts or ends inside it."""
    text, edges = sentence.text or "", sorted({edge for span in answer.spans for edge in span[:2]})
    offsets = [
        (first, last)
        for start, end in sentence.offsets or ()
        for first, last in itertools.pairwise([start, *(edge for edge in edges if start < edge < end), end])
    ]
    if len(offsets) == len(sentence.tokens):
        return sentence
    return dataclasses.replace(sentence, tokens=tuple(text[a:b] for a, b in offsets), offsets=tuple(offsets))


class TextPredictor(Predictor):
    """A function as a `Predictor`. Any `model` or `teacher` that is a function becomes one, with these defaults.

    Args:
        function: Takes a list of sentences as text. Returns for each its entities: as `(start, end, type)` in
            characters, with an optional score; as dicts with such keys; or as names without offsets, as an LLM gives.
        name: What reports call it; by default the function's name.
        types: The types that it can find; by default those that it does find.
        version: Stands for the model and the prompt behind it. With one, its answers are cached on disk under this
            and `name`. Without, they are kept only to go on after a failure.
        batch_size: The most texts in one call.
        cache: Whether any answer is written to disk.
        cache_dir: Where; by default `JAXSHIFT_CACHE`, or the user's cache.

    Attributes:
        absent_names: How often it has given each name that is not in its text.
    """

    def __init__(
        self,
        function: Callable[[list[str]], Iterable[Any]],
        *,
        name: str | None = None,
        types: Sequence[str] = (),
        version: str | None = None,
        batch_size: int = 32,
        cache: bool = True,
        cache_dir: PathLike | None = None,
    ) -> None:
        if not callable(function) or batch_size < 1:
            raise InputError("TextPredictor takes a function of a list of texts, and a batch_size of at least 1.")
        self.name = name or getattr(function, "__name__", type(function).__name__)
        self.types, self.absent_names = tuple(types), collections.Counter[str]()
        self._function, self._batch_size = function, batch_size
        # Small chunks keep the progress bar moving.
        self._words_at_once = 32 * batch_size
        self._fingerprint = repr((self.name, version, None if version else code_digest(function)))
        store = TextCache("predictions", self._fingerprint, cache_dir) if cache else None
        self._answers = UnversionedAnswers(store, self.name) if store and not version else Answers(store)

    def _warnings(self) -> list[str]:
        if not self.absent_names:
            return []
        count = plural(self.absent_names.total(), "name")
        shown = ", ".join(dict.fromkeys(quote(name) for name, _ in self.absent_names.most_common(_NUM_SHOWN)))
        return [f"{self.name} gave {count} not in the text, which count for nothing: {shown}."]

    def predict_spans(self, sentences: Sequence[Sentence]) -> list[list[Span]]:
        placed = list(map(with_text, sentences))
        return [_token_spans(*pair) for pair in zip(self._answers_for(placed), placed, strict=True)]

    def _tag_exactly(self, corpus: Corpus) -> Corpus:
        tagged = []
        with progress_bar(f"Tagging {corpus.name}", len(corpus)) as advance:
            for chunk in chunks(map(with_text, corpus), self._words_at_once):
                for sentence, answer in zip(chunk, self._answers_for(chunk), strict=True):
                    cut = _cut_at_edges(sentence, answer)
                    tagged.append(with_prediction(cut, tuple(sorted(_token_spans(answer, cut)))))
                advance(len(chunk))
        return dataclasses.replace(corpus, sentences=tagged)

    def _answers_for(self, sentences: Sequence[Sentence]) -> list[_Answer]:
        every = [sentence.text or "" for sentence in sentences]
        first = dict(zip(every[::-1], sentences[::-1], strict=True))
        texts = [text for text in dict.fromkeys(every) if text.strip()]
        answers = {text: _Answer(*stored) for text, stored in self._answers.get(texts).items()}
        waiting = iter([text for text in texts if text not in answers])
        try:
            while batch := {text: first[text] for text in itertools.islice(waiting, self._batch_size)}:
                answers |= self._ask(batch)
        except BaseException as error:  # An interrupted run is worth going on with too.
            if self._answers.save() and isinstance(error, InputError):
                raise InputError(f"{error} Its answers so far are kept for the next run.") from error.__cause__
            raise
        found = [answers.get(text, _Answer([], [])) for text in every]
        self.absent_names.update(name for answer in found for name in answer.absent)
        return found

    def _ask(self, batch: Mapping[str, Sentence]) -> dict[str, _Answer]:
        """Returns the checked answers for some texts. The sound ones are kept, even if another is not."""
        place = place_of(next(iter(batch.values())))
        place = place if len(batch) == 1 else f"the {len(batch)} texts from {place} on"
        try:
            rows: Any = self._function(list(batch))
            rows = list(rows) if isinstance(rows, Iterable) and not isinstance(rows, str | Mapping) else None
        except Exception as error:
            for text in batch if len(batch) > 1 else ():  # One at a time, they show which is at fault.
                self._ask({text: batch[text]})
            cause = quote(str(error), 200)
            raise InputError(f"{self.name}: raised {type(error).__name__} {cause} for {place}.") from error
        if rows is None or len(rows) != len(batch):
            raise InputError(
                f"{self.name}: returned {'no list' if rows is None else plural(len(rows), 'row')} for {place}. "
                "Return a row for each text, with an empty list where there is no entity."
            )
        answers, faults = {}, []
        for (text, sentence), row in zip(batch.items(), rows, strict=True):
            try:
                answers[text] = _answer(row, text)
            except ValueError as error:
                faults.append(f"{self.name}, for {place_of(sentence)}: {str(error).rstrip('.')}.")
        self._answers.put(answers)
        if faults:
            raise InputError(faults[0])
        return answers
