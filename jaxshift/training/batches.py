"""Turns a mixture's sentences into packed rows. Every host makes the whole batch, and keeps its devices' rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxshift.corpus.blocks import chunks
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError
from jaxshift.models.encoder import Encoder
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.transformer_tagger import TransformerTagger
from jaxshift.training.mixture import Dataset, Mixture, Sampler, SoftSentence
from jaxshift.training.options import TrainOptions
from jaxshift.training.raw_text import as_typed
from jaxshift.training.shapes import Shapes

# Labels that are no tag: a subword that starts no word, and one that starts a word of unlabelled text.
IGNORED, UNLABELLED = -1, -2
_WORDS_AT_ONCE = 1_000_000
_SAMPLED_SENTENCES = 16_384
_FEWEST_SAMPLES, _MOST_SAMPLES = 32, 256


class Example(NamedTuple):
    """One window of a sentence, tokenized. Only a word's first subword has a label.

    Attributes:
        ids: Its subwords.
        labels: The index of each one's tag.
        is_target: Whether it is from the target domain.
        targets: With soft or partial labels, each subword's target distribution times its weight.
        pooled: The tags that its dataset does not tell apart.
        inside: Whether each subword continues a word, if those are trained too.
    """

    ids: Int[np.ndarray, " seq"]
    labels: Int[np.ndarray, " seq"]
    is_target: bool = False
    targets: Float[np.ndarray, "seq tags"] | None = None
    pooled: Bool[np.ndarray, " tags"] | None = None
    inside: Bool[np.ndarray, " seq"] | None = None


def _word_labels(sentence: Sentence, dataset: Dataset, scheme: TagScheme) -> tuple[list[int], np.ndarray | None]:
    """Returns each word's label, and if the labels are soft or partial, its target distribution times its weight."""
    if not dataset.supervised or sentence.spans is None:
        return [UNLABELLED] * len(sentence.tokens), None
    try:
        labels = scheme.encode(sentence.spans, len(sentence.tokens))
        if not isinstance(sentence, SoftSentence):
            return labels, None if dataset.types is None else np.eye(len(scheme.tags))[labels]
        columns = [scheme.indices[tag] for tag in sentence.tags]
    except KeyError as error:
        raise InputError(f"{dataset.name} has the tag {error}, but the tagger only {', '.join(scheme.tags)}.") from None
    one_hot = np.eye(len(scheme.tags))
    targets = one_hot[labels] if sentence.probabilities is None else sentence.probabilities @ one_hot[columns]
    return labels, targets if sentence.weights is None else targets * sentence.weights[:, None]


def encode(
    tagger: TransformerTagger,
    options: TrainOptions,
    sentences: Sequence[Sentence],
    dataset: Dataset,
    *,
    for_raw_text: bool = False,
) -> list[list[Example]]:
    """Returns the windows of each of a dataset's sentences. Every word has its label in exactly one of them.

    `for_raw_text` varies them by `as_typed`, and marks the subwords inside words.
    """
    scheme, tokenizer = TagScheme(tagger.tags), tagger.tokenizer
    pooled = np.array([dataset.types is not None and name not in dataset.types for _, name in scheme.meanings])
    encoded, is_target = [], dataset.domain == "target"
    max_length = options.max_length or tagger.max_length
    for chunk in chunks(sentences, _WORDS_AT_ONCE):
        for sentence, usual in zip(chunk, tokenizer.pieces(chunk, use_subwords=True), strict=True):
            word_labels, word_targets = _word_labels(sentence, dataset, scheme)
            pieces, inserted = as_typed(sentence, usual, tokenizer) if for_raw_text else (usual, None)
            if inserted is not None:
                # Corpora differ on whether a handle is a name, so it gets no label.
                word_labels.insert(inserted, IGNORED)
                word_targets = None if word_targets is None else np.insert(word_targets, inserted, 0, axis=0)
            examples, words = [], slice(0, 0)
            for ids, places in tokenizer.windows_of(pieces, max_length):
                words = slice(words.stop, words.stop + len(places))
                labels, targets = np.full(len(ids), IGNORED, np.int32), None
                labels[places] = word_labels[words]
                if word_targets is not None:
                    targets = np.zeros((len(ids), len(scheme.tags)), np.float32)
                    targets[places] = word_targets[words]
                inside = None
                if for_raw_text:
                    # A later window's words may follow, and a huge word may have been cut short.
                    end = len(ids) - len(tokenizer.closing) if words.stop == len(pieces) else places[-1]
                    inside = np.zeros(len(ids), bool)
                    inside[places[0] : end] = True
                    inside[places] = False
                examples.append(Example(np.array(ids, np.int32), labels, is_target, targets, pooled, inside))
            encoded.append(examples)
    return encoded


class Batch(NamedTuple):
    """One step's data.

    Attributes:
        arrays: Each has the axes `microbatch`, then rows that divide among the devices, then any others.
        shares: Each microbatch's weight in the step's loss; they sum to 1.
        num_tokens: The real subwords in it.
        unroll: Whether its step unrolls the loop over layers.
    """

    arrays: dict[str, np.ndarray]
    shares: Float[np.ndarray, " microbatches"]
    num_tokens: int
    unroll: bool = False


class Batches(Protocol):
    """The batches of one stage, by step."""

    sampler: Sampler

    def batch(self, step: int) -> Batch: ...


def into_microbatches(arrays: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
    """Assigns the rows round-robin, since the first hold the longest sentences and the last may be empty."""
    return {name: array.reshape(-1, count, *array.shape[1:]).swapaxes(0, 1) for name, array in arrays.items()}


def domain_masks(batch: dict[str, Array]) -> tuple[Bool[Array, "batch seq"], Bool[Array, "batch seq"]]:
    """Marks the first subwords of the source's words, and of the target's, in one of `PackedBatches`."""
    labels = batch["labels"]
    if "in_target" not in batch:
        return labels >= 0, labels == UNLABELLED
    return (labels != IGNORED) & ~batch["in_target"], (labels != IGNORED) & batch["in_target"]


class PackedBatches:
    """Batches of `ids`, `segments` and `labels`, with several sentences in a row.

    Only soft or partial labels add `targets` and `pooled`. Only a mixture in which the labelled words may be other than
    the source's adds `in_target`. So the usual runs pay for neither. Training for raw text adds `inside`.
    """

    def __init__(
        self,
        mixture: Mixture,
        encode: Callable[[Sequence[Sentence], Dataset], list[list[Example]]],
        encoder: Encoder,
        options: TrainOptions,
        *,
        corrupt: Callable[[list[Example], int], list[Example]] | None = None,
        num_devices: int | None = None,
    ) -> None:
        """Tokenizes the mixture, and chooses the batches' shapes.

        Args:
            mixture: The data.
            encode: Tokenizes sentences of a dataset.
            encoder: Its size and hardware weigh padding against compiling.
            options: The stage's.
            corrupt: Changes a step's examples, given the step, but not their lengths.
            num_devices: By default all of JAX's.
        """
        self.sampler = Sampler(mixture, batch_size=options.batch_size, epochs=options.epochs)
        self._mixture, self._encode, self._options = mixture, encode, options
        self._corrupt = corrupt
        self._with_domains = any(part.transform or part.supervised == (part.domain == "target") for part in mixture)
        self._encoded = [[] if part.transform else encode(part.corpus.sentences, part) for part in mixture]
        longest = max((len(one.ids) for encoded in self._encoded for windows in encoded for one in windows), default=0)
        num_samples = int(np.clip(_SAMPLED_SENTENCES // options.batch_size, _FEWEST_SAMPLES, _MOST_SAMPLES))
        if any(part.transform for part in mixture):
            # It may lengthen any sentence, and need not work for epochs that the stage does not have.
            longest = options.max_length or encoder.config.max_length
            num_samples = min(num_samples, self.sampler.num_steps)
        # The samples have a seed of their own, so that every seed gets the same shapes.
        samples = [self._examples(step, seed=0) for step in range(num_samples)]
        self.shapes = Shapes(
            [[len(example.ids) for example in sample] for sample in samples],
            longest=longest,
            num_steps=self.sampler.num_steps,
            num_devices=num_devices or jax.device_count(),
            num_microbatches=options.num_microbatches,
            config=encoder.config,
            dtype=encoder.arithmetic.dtype.name,
            hardware=encoder.arithmetic.hardware,
        )

    def _examples(self, step: int, seed: int) -> list[Example]:
        by_sentence = []
        for number, (dataset, draws) in enumerate(zip(self._mixture, self.sampler.draw(step, seed), strict=True)):
            if dataset.transform is None:
                by_sentence += [self._encoded[number][index] for index, _ in draws]
            else:
                by_sentence += self._encode(self.sampler.sentences(number, draws, seed), dataset)
        return [example for examples in by_sentence for example in examples]

    def batch(self, step: int) -> Batch:
        examples = self._examples(step, self._options.seed)
        if self._corrupt:
            examples = self._corrupt(examples, step)
        shape, rows = self.shapes.fit([len(example.ids) for example in examples])
        examples = [examples[index] for row in rows for index in row]
        lengths = np.array([len(example.ids) for example in examples])
        row_lengths = np.bincount(np.arange(len(rows)).repeat(list(map(len, rows))), lengths, shape.num_rows)
        is_filled = np.arange(shape.width) < row_lengths[:, None]

        def packed(subwords: np.ndarray, padding: int = 0) -> np.ndarray:
            array = np.full((*is_filled.shape, *subwords.shape[1:]), padding, subwords.dtype)
            array[is_filled] = subwords
            return array

        segments = np.array([segment for row in rows for segment in range(1, len(row) + 1)], np.int32)
        arrays = {
            "ids": packed(np.concatenate([example.ids for example in examples])),
            "segments": packed(segments.repeat(lengths)),
            "labels": packed(np.concatenate([example.labels for example in examples]), IGNORED),
        }
        if self._with_domains:
            arrays["in_target"] = packed(np.repeat([example.is_target for example in examples], lengths))
        inside = [example.inside for example in examples if example.inside is not None]
        if inside:
            arrays["inside"] = packed(np.concatenate(inside))
        num_tags = next((example.targets.shape[1] for example in examples if example.targets is not None), 0)
        if num_tags:
            targets, pooled = zip(*(_soft_labels(example, num_tags) for example in examples), strict=True)
            arrays |= {"targets": packed(np.concatenate(targets)), "pooled": packed(np.repeat(pooled, lengths, axis=0))}
        arrays = into_microbatches(arrays, self._options.num_microbatches)
        weights = arrays["targets"].sum((1, 2, 3)) if num_tags else (arrays["labels"] >= 0).sum((1, 2))
        return Batch(arrays, (weights / (weights.sum() or 1)).astype(np.float32), int(lengths.sum()), shape.unroll)


def _soft_labels(example: Example, num_tags: int) -> tuple[np.ndarray, np.ndarray]:
    if example.targets is None or example.pooled is None:
        return (example.labels[:, None] == np.arange(num_tags)).astype(np.float32), np.zeros(num_tags, bool)
    return example.targets, example.pooled
