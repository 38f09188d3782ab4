"""The protocol of an adaptation method: its hooks, and the task and features that they are given."""

import copy
import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeVar

import optax
from flax import nnx
from jax import Array

from jaxshift import option
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import InputError
from jaxshift.models.losses import masked_mean
from jaxshift.models.tagger import Tagger
from jaxshift.progress import progress_bar
from jaxshift.training import hosts
from jaxshift.training.mixture import Dataset
from jaxshift.training.objective import random_key
from jaxshift.training.run import FineTuning
from jaxshift.training.stage import Stage

T = TypeVar("T")


def tag_in_shares(title: str, corpus: Corpus, tagged: Callable[[Sequence[Sentence]], Iterable[Any]]) -> list[Any]:
    """Returns the row of JSON that `tagged` yields for each sentence. Every host tags its share, and shows progress."""

    def collected(share: Sequence[Sentence]) -> list[Any]:
        rows = []
        with progress_bar(title, len(share)) as advance:
            for row in tagged(share):
                rows.append(row)
                advance(1)
        return rows

    return hosts.map_shares(collected, corpus.sentences)


class Task:
    """The data of a run, and the means to add stages to it.

    A resumed run calls every hook again, and finished stages return at once. So a hook must depend only on the task:
    take randomness from `key`, and pass through `remember` whatever rounding could change.

    Attributes:
        source: The labelled text, with the tagger's types.
        types: Those types.
        options: The run's options, named as `train`'s keywords.
        run: Its inputs, starting checkpoint and trainer; it is not public.
    """

    def __init__(self, run: FineTuning) -> None:
        self.source, self.types, self.options, self.run = run.source, run.types, run.options, run

    def having(self, **corpora: Corpus) -> Self:
        """Returns a copy with this `source`, `target` or `distant`; it is not public."""
        task = copy.copy(self)
        vars(task).update(corpora)
        return task

    @property
    def has_target(self) -> bool:
        return "target" in vars(self)

    @functools.cached_property
    def target(self) -> Corpus:
        """The target's words, without any labels that it came with."""
        raise InputError("The method needs the text to adapt to. Pass --target.")

    @functools.cached_property
    def distant(self) -> Corpus:
        """The target with distant labels. It has no entities if they come from a tagger that is sure of none."""
        raise InputError("A method that reads task.distant must set needs_distant_labels, and not read it in check.")

    def key(self, purpose: str) -> Array:
        """Returns a random key that depends on `--seed` and the purpose alone."""
        return random_key(self.options.seed, purpose)

    def warn(self, message: str) -> None:
        """Tells the user, and records the message in the result."""
        self.run.warn(message)

    def report(self, name: str, figures: dict[str, Any]) -> None:
        """Records figures that JSON can hold in the result, under `adaptation.NAME`."""
        self.run.reports.setdefault(name, {}).update(figures)

    def remember(self, name: str, compute: Callable[[], T]) -> T:
        """Returns a value that JSON can hold, and the same one on every host and in every resumed run."""
        return self.run.remember(name, compute)

    def fit(
        self,
        name: str,
        tagger: Tagger,
        corpus: Corpus,
        *,
        epochs: float | None = None,
        learning_rate: float | None = None,
    ) -> Tagger:
        """Trains a stage on labelled text with a fresh optimizer, by default for the run's epochs and at its rate."""
        options = self.options.but(epochs, learning_rate)
        stage = Stage(name=name, start=tagger, mixture=[Dataset(corpus)], options=options, dev=self.run.dev)
        return self.run.trainer.train([stage])[-1]

    def tag_target(self, name: str, tagger: Tagger) -> tuple[Corpus, list[float]]:
        """Returns the target as the tagger labels it, and the lowest confidence of any word in each sentence."""

        def tagged(share: Sequence[Sentence]) -> Iterator[Any]:
            for _, spans, lowest in tagger.find(share):
                yield [lowest, [[span.start, span.end, span.label, span.score] for span in spans]]

        rows = self.remember(name, lambda: tag_in_shares(f"Tagging {self.target.name}", self.target, tagged))
        sentences = [
            Sentence(sentence.tokens, tuple(Span(*span) for span in spans), sentence.document)
            for sentence, (_, spans) in zip(self.target, rows, strict=True)
        ]
        return dataclasses.replace(self.target, sentences=sentences), [lowest for lowest, _ in rows]


@dataclasses.dataclass(frozen=True)
class Features:
    """One device's share of a batch of source and target sentences, as the encoder sees it.

    Attributes:
        hidden: The last layer's states before the head's dropout, `[batch, seq, hidden]`.
        is_source: Marks the first subword of each source word, `[batch, seq]`.
        is_target: The same for target words.
        labels: The index of each labelled word's tag, and negative elsewhere.
        progress: The share of the stage's steps that went before.
        key: A random key of this step and device.
        axis_name: The axis of devices, for `masked_mean`.
        logits: The head's output, `[batch, seq, tags]`. Training always gives it.
    """

    hidden: Array
    is_source: Array
    is_target: Array
    labels: Array
    progress: Array
    key: Array
    axis_name: str | None
    logits: Array | None = None

    def mean(self, values: Array, mask: Array) -> Array:
        """Returns the mean over the marked places of all devices. A loss must take every mean this way."""
        return masked_mean(values, mask, axis_name=self.axis_name)


@dataclasses.dataclass(frozen=True)
class Method(option.Checked):
    """Subclass this as a frozen dataclass, whose fields are the options, and override what the method needs.

    The hooks run in the order in which they stand here, each for every method before the next.

    Attributes:
        needs_distant_labels: Whether it reads `task.distant`.
        needs_target: Whether it needs target text at all.
        defaults: Training options that it would have otherwise, such as `{"epochs": 10}`.
        reads_target: Whether it reads the target if one is given, though it needs none.
        released_defaults: What its options were before a release changed or added them, for the workdirs of that time.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    reads_target: ClassVar[bool] = False
    released_defaults: ClassVar[Mapping[str, Any]] = {}

    @property
    def name(self) -> str:
        """Starts the names of its options and metrics; by default the class's name in snake case."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()

    @property
    def needs_distant_labels(self) -> bool:
        return False

    @property
    def needs_target(self) -> bool:
        return True

    @property
    def has_loss(self) -> bool:
        return type(self).loss is not Method.loss

    def check_combination(self, others: Sequence["Method"]) -> None:
        """Raises `InputError` if it cannot work along with the run's other methods."""

    def check(self, task: Task) -> None:
        """Raises `InputError` if it cannot work on this task. Nothing has been trained yet."""

    def before(self, tagger: Tagger, task: Task) -> Tagger:
        """Adds stages before the tagger is trained, and returns the tagger to go on with."""
        return tagger

    def change_data(self, task: Task) -> Corpus:
        """Returns the labelled text to train on, which becomes `task.source`."""
        return task.source

    def init(self, key: Array, hidden_size: int) -> nnx.Module | None:
        """Returns weights to train beside the tagger's. They are checkpointed, and dropped at the end."""
        return None

    def optimizer(self) -> optax.GradientTransformation | None:
        """Returns an optimizer for those weights, or None to share the tagger's."""
        return None

    def loss(self, module: Any, features: Features) -> tuple[Array, dict[str, Array]]:
        """Returns a term to add to the tagger's loss, and metrics. If overridden, each batch gets target text too."""
        raise NotImplementedError

    def change_recipe(self, recipe: list[Stage], task: Task) -> list[Stage]:
        """Returns the stages that train the tagger. At first there is one, on `task.source` with all added losses."""
        return recipe

    def after(self, tagger: Tagger, task: Task) -> Tagger:
        """Adds stages after the tagger is trained, and returns the result."""
        return tagger


class ModelMethod(Method):
    """A method that trains a model of its own in place of `--model`, and so stands alone."""

    def check_combination(self, others: Sequence[Method]) -> None:
        if others:
            name = self.name
            raise InputError(f"{name} is a model of its own, and cannot be combined. Give --adapt={name} alone.")

    def stage(self, name: str, task: Task, target: Corpus) -> Stage:
        """Returns the stage that trains a new model. The target is unlabelled if that model is to label it."""
        raise NotImplementedError


def stage_epochs(default: float | None = None) -> Any:
    """The option for the length of a method's stage. None follows the run's."""
    return option.number(default, "Passes over the stage's data.", positive=True, below=1e6)


def stage_learning_rate() -> Any:
    return option.number(None, "The stage's highest learning rate; by default the run's.", positive=True, below=1e6)
