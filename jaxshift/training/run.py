"""A whole run: from its inputs, through a workdir, to a saved tagger that carries the run's record."""

import contextlib
import dataclasses
import functools
import json
import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import jax

from jaxshift.corpus import unfinished
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.digests import digest
from jaxshift.corpus.type_names import unused_key_warnings
from jaxshift.errors import InputError, plural
from jaxshift.files import PathLike, is_in_bucket, to_path
from jaxshift.hardware import local_hardware
from jaxshift.models import devices
from jaxshift.models.families import UnsupportedModelError
from jaxshift.models.hub import model_files
from jaxshift.models.loading import is_prefixed
from jaxshift.models.pretrained import Pretrained, last_opened, load_tagger
from jaxshift.models.tagger import Tagger
from jaxshift.models.training_record import TrainingRecord
from jaxshift.models.transformer_tagger import TransformerTagger
from jaxshift.scoring.evaluation import require_labels
from jaxshift.training import hosts, manifest
from jaxshift.training.options import TrainOptions
from jaxshift.training.tag_set import TagSet
from jaxshift.training.trainer import Trainer
from jaxshift.training.workdir import Workdir, checked_name

_DEFAULT_LENGTH = 200
_DEFAULT_SUBWORD_WEIGHT = 0.5
_FEW_STEPS = 100
_logger = logging.getLogger(__name__)
T = TypeVar("T")


def open_start(model: PathLike | Tagger, workdir: Workdir | None) -> Pretrained:
    if is_prefixed(model) or (callable(model) and not isinstance(model, Tagger)):
        raise InputError("Another library's model cannot be trained here. `jaxshift adapt` can build a better one.")
    if isinstance(model, Tagger):
        with tempfile.TemporaryDirectory() as folder:
            model.save(folder)
            start = open_start(folder, None)
        start.name = model.name
        return start
    files = model_files(model)
    # The other hosts must not look the workdir up before the first has made it: NFS would remember the miss.
    is_checked = files.is_folder and hosts.is_first()
    if workdir and is_checked and os.path.realpath(to_path(files.name)) == os.path.realpath(workdir.path / "model"):
        raise InputError(f"{workdir.name}: holds the model to start from, which must stay. Choose another --workdir.")
    try:
        return last_opened.open(files)
    except UnsupportedModelError as error:
        raise UnsupportedModelError(f"{error} Start from another, or give a tagger to `jaxshift adapt`.") from error


def _finished(workdir: Workdir, options: TrainOptions) -> Tagger:
    tagger = load_tagger(workdir.model_dir, max_length=None, dtype=options.dtype)
    if tagger.training is None:
        raise InputError(
            f"{workdir.model_dir}: has lost its training.json. Delete the folder, and run again to write it anew."
        )
    tagger.training = dataclasses.replace(tagger.training, resumed_from_step=tagger.training.steps)
    return tagger


def stored_run(workdir: Workdir | None, *, overwrite: bool) -> dict[str, Any]:
    """Returns the manifest of the run that would be resumed, or nothing."""
    return hosts.on_first(lambda: workdir.stored_run() if workdir and not overwrite else {})


def agreed_dtype(wanted: str, stored: str | None) -> str:
    """Resolves "auto" to the precision that a resumed run had, or else to bfloat16 only if it suits every host."""
    own = hosts.together(lambda: devices.compute_dtype(stored if stored and wanted == "auto" else wanted))
    choices = hosts.gather(own)
    return "float32" if wanted == "auto" and "float32" in choices else own


def subword_weight(wanted: float | None, stored: Mapping[str, Any]) -> float | None:
    """Returns the weight of later subwords, by default that of a resumed run. None means 0, as in older workdirs."""
    if wanted is None:
        return stored["settings"].get("subword_weight") if stored else _DEFAULT_SUBWORD_WEIGHT
    return wanted or None


def as_workdir(folder: PathLike | None) -> Workdir | None:
    return folder if folder is None or isinstance(folder, Workdir) else Workdir(folder)


def _check_same_everywhere(wanted: dict[str, Any], options: TrainOptions) -> None:
    first, *others = hosts.gather(wanted | {"settings": wanted["settings"] | vars(options)})
    for process, other in enumerate(others, 1):
        changes = "; ".join(manifest.differences(first, other, {}))
        if changes:
            raise InputError(f"From process 0 to process {process}, {changes}. Give all the same files and flags.")


class Run:
    """One call of `train` or `adapt`. Nothing is written before `opened`, so bad input leaves nothing behind.

    Attributes:
        options: Those of its stages, with `max_length`, `subword_weight` and `dtype` settled.
        workdir: Where it is saved, if anywhere.
        trainer: Trains its stages.
        inputs: The name and digest of each corpus, model or other file that it reads, by role.
        given_types: The type names in its inputs, against which `label_map` is checked.
        seen: Digests of the labelled sentences that it learns, and of those that its start did.
        reports: What adaptation methods measured, by name.
        warnings: What the user has been told to beware of.
        notes: What was assumed or left out in reading.
    """

    def __init__(self, options: TrainOptions, workdir: Workdir | None, *, overwrite: bool) -> None:
        self.options, self.workdir, self._overwrite = options, workdir, overwrite
        self.trainer = Trainer(workdir, self.warn)
        self.inputs: dict[str, dict[str, Any]] = {}
        self.given_types: set[str] = set()
        self.seen: set[bytes] = set()
        self.reports: dict[str, dict[str, Any]] = {}
        self.warnings: list[str] = []
        self.notes: list[str] = []
        # The inputs as the user named them, which the saved model must not give away.
        self._paths: set[str] = set()

    def warn(self, message: str) -> None:
        """Tells the user now, and keeps the message for the record."""
        if message not in self.warnings:
            self.warnings.append(message)
            if hosts.is_first():
                _logger.warning("%s", message)

    def add_input(self, role: str, name: str, sha256: str) -> None:
        self._paths.add(name)
        self.inputs[role] = {"name": manifest.short_name(name), "sha256": sha256}

    def add_model(self, role: str, model: Pretrained) -> None:
        self.add_input(role, model.name, model.sha256)
        self.seen |= model.record.sentences if model.record else set()

    def add_seen(self, corpus: Corpus) -> None:
        self.seen.update(digest(sentence.tokens) for sentence in corpus if sentence.spans is not None)

    def add_corpus(self, role: str, corpus: Corpus) -> None:
        self.inputs[role] = manifest.describe(corpus)
        self._paths.add(corpus.name)
        self.given_types.update(corpus.entities or ())
        for note in (f"{corpus.name or role}: {note}" for note in corpus.notes):
            if note not in self.notes:
                self.notes.append(note)
                # An assumption about the user's own file should be seen before hours go into it.
                if hosts.is_first() and not corpus.name.startswith(("corpus:", "demo:")):
                    _logger.warning("%s", note)

    def remember(self, name: str, compute: Callable[[], T], *, is_digest: bool = False) -> T:
        """Returns the first process's result of `compute`, or what the workdir holds from an earlier call.

        If the name `is_digest` of all that the result depends on, a reused workdir may hold it too.
        """
        workdir = self.workdir
        kept = hosts.on_first(lambda: workdir.recall(checked_name(name), or_reused=is_digest)) if workdir else []
        if kept:
            return kept[0]
        # Through JSON, so that a fresh run sees just what a resumed one would.
        value = hosts.gather(json.loads(json.dumps(compute())))[0]
        if workdir:
            hosts.on_first(lambda: workdir.keep(name, value))
        return value

    @contextlib.contextmanager
    def opened(self, settings: dict[str, Any]) -> Iterator[bool]:
        """Locks the workdir for a run with these settings and `inputs`. Yields whether that run has finished."""
        workdir, options = self.workdir, self.options
        wanted = {"inputs": self.inputs, "settings": settings}
        _check_same_everywhere(wanted, options)
        with workdir.opened(wanted, options.dtype, overwrite=self._overwrite) if workdir else contextlib.nullcontext():
            is_finished = bool(workdir and workdir.has_model)
            cache = None if is_finished else jax.config.values["jax_compilation_cache_dir"]
            if cache and jax.process_count() > 1 and (local_hardware().is_cpu or not is_in_bucket(cache)):
                self.warn(
                    "With JAX's compilation cache, processes can hang unless all share its folder, and on CPUs even "
                    "then. If they do, unset jax_compilation_cache_dir."
                )
            yield is_finished

    def export(self, tagger: Tagger) -> None:
        workdir = self.workdir
        if workdir and workdir.keeps_model:
            hosts.on_first(lambda: workdir.export(tagger))

    def record(self, tagger: Tagger, settings: dict[str, Any]) -> TrainingRecord:
        *_, last = positions = list(self.trainer.positions.values())
        num_steps = sum(position.step for position in positions)
        dev = {"f1": last.best_f1, "step": num_steps - last.step + last.best_step, "stopped_early": last.stopped_early}
        return TrainingRecord(
            model_dir=self.workdir.model_dir if self.workdir else None,
            model=self.inputs.get("model", {}).get("name"),
            types=list(tagger.types),
            steps=num_steps,
            resumed_from_step=sum(self.trainer.resumed_steps.values()),
            final_loss=last.metrics["loss"],
            tokens_per_second=sum(p.num_tokens for p in positions) / sum(p.seconds for p in positions),
            dev=None if last.best_f1 is None else dev,
            data=self.inputs,
            settings=settings,
            hardware={
                "device": jax.devices()[0].device_kind,
                "num_devices": jax.device_count(),
                "num_processes": jax.process_count(),
                "dtype": devices.compute_dtype(self.options.dtype),
            },
            adaptation=self.reports,
            warnings=[manifest.without_folders(warning, self._paths) for warning in self.warnings],
            notes=self.notes,
            sentences=frozenset(self.seen),
        )


class FineTuning(Run):
    """One call of `train`: a run from one checkpoint, on one source.

    Attributes:
        start: The checkpoint to start from, if a model was given.
        source: The labelled text, with the tagger's type names.
        types: Those names.
        new_types: Those of them that the checkpoint does not tag yet.
        dev: The text on which stages choose their best weights.
        stored_settings: Those of the run that it resumes, if any.
    """

    def __init__(
        self,
        source: Corpus,
        model: PathLike | Tagger | None,
        options: TrainOptions,
        *,
        dev: Corpus | None,
        folder: PathLike | None,
        overwrite: bool,
    ) -> None:
        require_labels(source, "source", "train a tagger")
        if dev is not None:
            require_labels(dev, "dev", "choose the best weights")
        workdir = as_workdir(folder)
        self.start = start = None if model is None else hosts.together(lambda: open_start(model, workdir))
        stored = stored_run(workdir, overwrite=overwrite)
        if start:
            max_length = start.check_length(options.max_length or min(_DEFAULT_LENGTH, start.config.max_length))
            dtype = agreed_dtype(options.dtype, stored.get("dtype"))
            weight = subword_weight(options.subword_weight, stored)
            options = dataclasses.replace(options, max_length=max_length, dtype=dtype, subword_weight=weight)
        super().__init__(options, workdir, overwrite=overwrite)
        self.dev, self.stored_settings = dev, stored.get("settings", {})
        self._tag_set = TagSet.of(source, start.types if start else (), options, model=start.name if start else "")
        self.source, self.types = source.rename_types(self._tag_set.names), tuple(self._tag_set.continued)
        self.new_types = [name for name, old in self._tag_set.continued.items() if old is None]
        for role, corpus in {"source": source, "dev": dev}.items():
            if corpus is not None:
                self.add_corpus(role, corpus)
                for warning in unfinished.warnings(corpus):
                    self.warn(warning)
        self.add_seen(source)
        if start:
            self.given_types.update(start.types)
            self.add_model("model", start)

    @functools.cached_property
    def untrained(self) -> TransformerTagger:
        """The starting model, with a head for the run's types."""
        assert self.start
        continued, seed = self._tag_set.continued, self.options.seed
        with devices.explaining_out_of_memory("Use a smaller model, or free the device."):
            tagger = self.start.for_training(continued, dtype=self.options.dtype, seed=seed)
        self.trainer.add_start(tagger, self.start.sha256, continued, seed)
        return tagger

    def complete(self, settings: dict[str, Any], train: Callable[[], Tagger]) -> Tagger:
        """Returns the workdir's finished tagger, or else calls `train` and saves that one.

        Args:
            settings: What shapes the result, besides the inputs and options.
            train: Runs the stages.
        """
        workdir, options = self.workdir, self.options
        settings = options.settings() | settings
        with self.opened(settings) as is_finished:
            if workdir and is_finished:
                return hosts.together(lambda: _finished(workdir, options))
            for warning in (*self._tag_set.warnings, *unused_key_warnings(self.given_types, options.label_map)):
                self.warn(warning)
            tagger = train()
            num_steps = sum(position.step for position in self.trainer.positions.values())
            if num_steps < _FEW_STEPS and len(self.new_types) == len(self.types):
                self.warn(
                    f"A new head had only {plural(num_steps, 'step')}, and may find few entities. "
                    "Raise --epochs, lower --batch_size, or start from a tagger."
                )
            tagger.name = workdir.model_dir if workdir else f"{tagger.name}, trained"
            tagger.training = self.record(tagger, settings)
            self.export(tagger)
            return tagger
