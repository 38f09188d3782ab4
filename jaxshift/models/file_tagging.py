"""Tags a corpus of any size into a file, with all but the network's own work spread over worker processes.

The calling process splits the input into chunks, packs and runs their subwords, and appends bytes to the output. A
worker parses and tokenizes a chunk, keeps its sentences while the network runs, and then decodes and formats them.
"""

import collections
import dataclasses
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxshift.corpus import writing
from jaxshift.corpus.blocks import Block, chunks, parse_blocks
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.documents import documents
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.reading import CorpusStream
from jaxshift.corpus.sentence import Sentence, with_prediction
from jaxshift.corpus.summary import CorpusSummary, RunningCount
from jaxshift.errors import plural
from jaxshift.files import PathLike, write_whole
from jaxshift.models.decoding import SpanDecoder
from jaxshift.models.packing import Words
from jaxshift.models.predictor import Predictor
from jaxshift.models.workers import Workers
from jaxshift.progress import Advance, progress_bar

_WORDS_PER_CHUNK = 16384
_Encode = Callable[[Sequence[Sentence]], Words]


class Pipeline(NamedTuple):
    """A tagger in three steps, of which the first and the last can be pickled and need no JAX.

    Attributes:
        encode: Returns the network's input for some sentences.
        run: Yields for each chunk of input every word's tag and its probability.
        decoder: Turns the words' tags into spans.
    """

    encode: _Encode
    run: Callable[[Iterable[Words]], Iterator[list[np.ndarray]]]
    decoder: SpanDecoder


class _Position(NamedTuple):
    """How far the output has come: its number of sentences, and the last one's document."""

    num_sentences: int = 0
    document: str | None = None


class _Part(NamedTuple):
    """A chunk's share of the output file.

    Attributes:
        data: Its bytes.
        found: Its sentences and their predicted entities.
        num_given: The entities that its input had.
        examples: For each optional field, one sentence that has it, from which to tell what the format leaves out.
    """

    data: bytes
    found: RunningCount
    num_given: int
    examples: dict[str, Sentence]


class _Job:
    """The work before and after the network, for `Workers`."""

    def __init__(self, encode: _Encode, decoder: SpanDecoder, writer: writing.PartWriter) -> None:
        self._encode, self._decoder, self._writer = encode, decoder, writer
        self._waiting: collections.deque[list[Sentence]] = collections.deque()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # A new worker must not inherit the sentences that are waiting in this process.
        return _Job, (self._encode, self._decoder, self._writer)

    def prepare(self, chunk: Iterable[Sentence | Block]) -> tuple[Words, _Position, Origin]:
        """Returns the network's input, how far the chunk moves the output on, and what parsing it had to assume."""
        sentences, assumed = parse_blocks(chunk)
        self._waiting.append(sentences)
        return self._encode(sentences), _Position(len(sentences), sentences[-1].document), assumed

    def finish(self, reply: tuple[Sequence[np.ndarray], _Position]) -> _Part:
        (tags, probabilities), position = reply
        sentences = self._waiting.popleft()
        lengths = [len(sentence.tokens) for sentence in sentences]
        spans = self._decoder.spans(tags, self._decoder.rounded(probabilities), lengths)
        tagged = list(map(with_prediction, sentences, spans))
        fields = ("spans", "document", "offsets", "meta")
        examples = {field: next(filter(operator.attrgetter(field), tagged), None) for field in fields}
        return _Part(
            self._writer.encode(tagged, *position),
            RunningCount(position.document).count(tagged),
            sum(len(sentence.spans or ()) for sentence in sentences),
            {field: example for field, example in examples.items() if example is not None},
        )


def tagged_documents(
    sentences: Iterable[Sentence], stream: Callable[[Iterable[Sentence]], Iterator[Sentence]]
) -> Iterator[Sentence]:
    """Yields each document with the entities that `stream` finds. A row without words keeps its place."""
    every, with_words = itertools.tee(sentences)
    tagged = stream(sentence for sentence in with_words if sentence.tokens)
    yield from documents(next(tagged) if own.tokens else with_prediction(own, ()) for own in every)
    collections.deque(tagged, 0)  # Lets the stream end.


@dataclasses.dataclass
class FileTagging:
    """One pass from a corpus to a file of its predicted entities.

    Attributes:
        source: The corpus, for its name and notes.
        items: Its sentences or blocks.
        output: The file to write.
        to: Its format.
        overwrite: Whether it may exist.
        per_document: Whether a row of it is a document rather than a sentence.
    """

    source: Corpus | CorpusStream
    items: Iterable[Sentence | Block]
    output: PathLike
    to: str
    overwrite: bool
    per_document: bool = False

    def run(self, predictor: Predictor) -> CorpusSummary:
        """Writes the file, and returns its summary."""
        pipeline, found = predictor._pipeline(), RunningCount()
        with progress_bar(f"Tagging {self.source.name}") as advance:
            if pipeline and self.to in writing.WRITTEN_IN_PARTS and not self.per_document:
                notes, num_given = self._write_in_parts(pipeline, found, advance)
            else:
                notes, num_given = self._write_in_one(predictor, found, advance)
        if num_given:
            notes.append(f"The input's own {plural(num_given, 'entity')} are not in the output.")
        return found.summary(os.fspath(self.output), self.to, (*self.source.notes, *notes))

    def _write_in_one(self, predictor: Predictor, found: RunningCount, advance: Advance) -> tuple[list[str], int]:
        """Returns the writer's notes, and the number of entities that the input had."""

        def sentences() -> Iterator[Sentence]:
            for item in self.items:
                parsed, assumed = parse_blocks([item])
                self._note(assumed)
                yield from parsed

        given = RunningCount()

        def stream(some: Iterable[Sentence]) -> Iterator[Sentence]:
            return found.passing(predictor.stream(given.passing(some)), advance)

        tagged = tagged_documents(sentences(), stream) if self.per_document else stream(sentences())
        notes = writing.write_sentences(
            tagged, self.output, name=self.source.name, to=self.to, overwrite=self.overwrite, predicted=True
        )
        return notes, given.entities.total()

    def _write_in_parts(self, pipeline: Pipeline, found: RunningCount, advance: Advance) -> tuple[list[str], int]:
        """Does the same with worker processes."""
        writer = writing.PartWriter(self.source.name, self.to, writing.is_compressed(self.output))
        positions, num_given, examples = collections.deque([_Position()]), 0, {}

        def encoded(workers: Workers) -> Iterator[Words]:
            for words, extent, assumed in workers.prepare(chunks(self.items, _WORDS_PER_CHUNK)):
                positions.append(_Position(positions[-1].num_sentences + extent.num_sentences, extent.document))
                self._note(assumed)
                yield words

        def parts(workers: Workers) -> Iterator[bytes]:
            nonlocal num_given
            for part in workers.finish((outputs, positions.popleft()) for outputs in pipeline.run(encoded(workers))):
                found.add(part.found)
                num_given += part.num_given
                examples.update(part.examples)
                advance(part.found.num_sentences, plural(found.num_sentences, "sentence"))
                yield part.data

        # Sentences made in memory may hold anything as their `meta`, which another process could not rebuild.
        limit = None if isinstance(self.source, CorpusStream) else 0
        with Workers(_Job(pipeline.encode, pipeline.decoder, writer), limit=limit) as workers:
            write_whole(self.output, parts(workers), overwrite=self.overwrite)
        return writer.notes(examples.values()), num_given

    def _note(self, assumed: Origin) -> None:
        if isinstance(self.source, CorpusStream) and (assumed.notes or assumed.counts or assumed.used):
            self.source.add_notes(assumed)
