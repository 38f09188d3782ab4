"""One call of `adapt`: from its inputs, through the search, to a saved tagger and the figures about it."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable

import numpy as np

from jaxshift.adaptation.automatic.data import Data, Given
from jaxshift.adaptation.automatic.encoders import Choice, choose_encoder, relative_cost
from jaxshift.adaptation.automatic.guard import Labels, Spans
from jaxshift.adaptation.automatic.result import Adaptation, CandidateScores, Change, Cost, Retagged, TypeChange
from jaxshift.adaptation.automatic.search import Candidate, Search
from jaxshift.adaptation.distillation import Teacher
from jaxshift.adaptation.options import SearchOptions
from jaxshift.corpus.corpus import sample_indices
from jaxshift.corpus.type_names import chosen_types, unify_type_names, unused_key_warnings
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.hardware import Hardware, local_hardware
from jaxshift.models.pretrained import Pretrained, load_tagger
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.tagger import Tagger
from jaxshift.scoring.evaluation import require_labels
from jaxshift.scoring.metrics import f1_gains
from jaxshift.scoring.options import LEVEL
from jaxshift.training import hosts
from jaxshift.training.options import TrainOptions
from jaxshift.training.run import Run, agreed_dtype, open_start, stored_run, subword_weight
from jaxshift.training.tag_set import TagSet
from jaxshift.training.workdir import Workdir

_WORDS_ON_CPU, _WORDS_ON_BFLOAT16_CPU, _WORDS_ON_ACCELERATOR = 60_000, 120_000, 2_000_000
# Few words go further in many small steps.
_SMALL_BATCH, _LARGE_BATCH, _WORDS_FOR_LARGE_BATCH = 16, 32, 500_000
_MAX_LENGTH = 128
_NUM_QUOTES = 20


def _affordable_words(hardware: Hardware) -> int:
    if not hardware.is_cpu:
        return _WORDS_ON_ACCELERATOR
    return _WORDS_ON_BFLOAT16_CPU if hardware.fast_bfloat16 else _WORDS_ON_CPU


def _iob2(types: Iterable[str]) -> TagScheme:
    return TagScheme(["O", *(f"{prefix}-{name}" for name in types for prefix in "BI")])


def _scheme(start: Pretrained | None, given: Given, options: SearchOptions) -> TagScheme:
    """Returns the start's tags, or else IOB2 tags of the source's types."""
    if start and not start.types:
        raise InputError(f"{start.name}: is not a tagger. Give a tagger as --model, or this as --new_encoder.")
    if start:
        return TagScheme(start.tags)
    if given.external_start and options.keep_encoder:
        raise InputError(f"{given.external_start.name}: only its own library can train it. Leave out --keep_encoder.")
    if given.external_start and given.source is None:
        if not given.external_start.types:
            raise InputError(f"{given.external_start.name}: does not declare its types. Give --source, or its `types`.")
        return _iob2(given.external_start.types)
    if given.source is None:
        raise InputError("adapt needs a tagger to start from, or labelled text. Give --model, --source or both.")
    if options.keep_encoder:
        raise InputError("--keep_encoder needs the --model whose encoder is to stay. Or choose one with --new_encoder.")
    require_labels(given.source, "source", "teach the tagger's types")
    types = TagSet.of(given.source, (), TrainOptions(types=options.types, label_map=options.label_map), model="")
    return _iob2(types.continued)


def _scored_types(scheme: TagScheme, options: SearchOptions) -> set[str]:
    unified = unify_type_names(scheme.types)
    wanted = chosen_types(unified, options.types, lacking="the tagger lacks")
    return {name for name in scheme.types if unified[name] in wanted}


def _change(labels: Labels | None, before: Spans | None, after: Spans, seed: int) -> Change:
    if labels is None:
        return Change()
    by_type = {
        name: TypeChange(
            before=labels.f1(before, name) if before else None, after=labels.f1(after, name), num_gold=size
        )
        for name, size in labels.sizes.items()
    }
    change = Change(after=labels.f1(after), num_sentences=len(after), by_type=by_type)
    if not before:
        return change
    gains = f1_gains(labels.counts(before), labels.counts(after), seed=seed)
    low, high = np.quantile(gains, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return dataclasses.replace(change, before=labels.f1(before), interval=(low, high), level=LEVEL)


class AdaptRun(Run):
    """Making one checks all the inputs, and opens the models."""

    def __init__(
        self,
        model: PathLike | Tagger | None,
        given: Given,
        options: SearchOptions,
        workdir: Workdir | None,
        *,
        overwrite: bool,
    ) -> None:
        self._start = start = None if model is None else hosts.together(lambda: open_start(model, workdir))
        named = start or given.external_start
        self._start_name = named.name if named else None
        self._scheme = _scheme(start, given, options)
        self._scored: Collection[str] = _scored_types(self._scheme, options)
        stored = stored_run(workdir, overwrite=overwrite)
        by_hardware = min(hosts.gather(_affordable_words(local_hardware())))
        max_words = options.max_words or stored.get("settings", {}).get("max_words") or by_hardware
        self._search_options = dataclasses.replace(options, max_words=max_words)
        training = TrainOptions(
            types=options.types,
            label_map=options.label_map,
            batch_size=_SMALL_BATCH if max_words < _WORDS_FOR_LARGE_BATCH else _LARGE_BATCH,
            learning_rate=options.learning_rate,
            warmup=0.05,
            subword_weight=subword_weight(None, stored),
            seed=options.seed,
            num_microbatches=options.num_microbatches,
            dtype=agreed_dtype(options.dtype, stored.get("dtype")),
        )
        super().__init__(training, workdir, overwrite=overwrite)
        self._data = hosts.together(lambda: Data(given, self._scheme, self))
        self._choice = hosts.together(
            lambda: self._choose_encoder(bool(stored) and "new_encoder" not in stored["inputs"])
        )
        models = {role: own for role, own in (("model", start), ("new_encoder", self._choice.encoder)) if own}
        for role, own in models.items():
            self.add_model(role, own)
        max_length = min(_MAX_LENGTH, *(own.config.max_length for own in models.values()))
        self.options = dataclasses.replace(training, max_length=max_length)
        for warning in unused_key_warnings(self.given_types, options.label_map):
            self.warn(warning)
        if self._data.source is None and self._data.source_dev is None:
            self.warn(
                "Without --source or --source_dev, nothing shows whether a candidate is still good on the source."
            )

    def _choose_encoder(self, began_without: bool) -> Choice:
        source, wanted = self._data.source, self._search_options.new_encoder
        return choose_encoder(
            self._start,
            wanted,
            source.corpus if source else None,
            self._data.target,
            began_without=began_without,
            warn=self.warn,
        )

    def complete(self) -> Adaptation:
        """Searches, saves the chosen tagger, and returns the result, which a finished run has stored."""
        options, workdir = self._search_options, self.workdir
        shaping = ("types", "label_map", "learning_rate", "subword_weight", "seed")
        settings = {name: self.options.settings()[name] for name in shaping}
        settings |= {"max_words": options.max_words, "keep_encoder": options.keep_encoder}
        with self.opened(settings) as is_finished:
            if workdir and is_finished:
                return self._stored_result(workdir)
            search = Search(
                self, self._data, self._start, self._choice, scheme=self._scheme, scored=self._scored, options=options
            )
            chosen = search.run()
            self._pass_on_warnings()
            if chosen.is_external:
                return dataclasses.replace(self._result(search, chosen, self._no_tagger), model_dir=None)
            tagger = dataclasses.replace(chosen.tagger, name=workdir.model_dir if workdir else "adapted")
            if chosen.name not in ("start", "viterbi"):
                self.reports["adapt"] = {"chosen": chosen.name, "has_new_encoder": chosen.has_new_encoder}
                tagger.training = self.record(tagger, settings)
            result = self._result(search, chosen, lambda: tagger)
            if workdir:
                hosts.on_first(lambda: workdir.keep("result", result.to_stored(self._data.texts)))
            self.export(tagger)
        return result

    def _pass_on_warnings(self) -> None:
        for teacher in (self._data.teacher, self._data.external_start):
            for warning in teacher.predictor._warnings() if isinstance(teacher, Teacher) else ():
                self.warn(warning)

    def _no_tagger(self) -> Tagger:
        raise InputError("No candidate beat the start, which another library runs. Go on using that.")

    def _stored_result(self, workdir: Workdir) -> Adaptation:
        stored = hosts.on_first(lambda: workdir.recall("result"))
        if not stored:
            raise InputError(f"{workdir.name}: has lost its remembered/result.json. Its tagger is {workdir.model_dir}.")
        load = functools.partial(load_tagger, workdir.model_dir, max_length=None, dtype=self.options.dtype)
        result = Adaptation.from_stored(stored[0], self._data.texts, functools.cache(load))
        return dataclasses.replace(result, model_dir=workdir.model_dir, model=self._start_name)

    def _scores(self, search: Search, candidate: Candidate, source: Labels | None) -> CandidateScores:
        found, labelled = candidate.found, search.guard.labelled
        return CandidateScores(
            name=candidate.name,
            description=candidate.description,
            source_f1=source.f1(found.source) if source else None,
            target_f1=labelled.f1(found.labelled) if labelled else None,
            agreement=search.reference.f1(found.target),
            num_entities=sum(span.label in self._scored for spans in found.target for span in spans),
            rejected=search.objections[candidate.name],
        )

    def _retagged(self, search: Search, chosen: Candidate) -> list[Retagged]:
        retagged = []
        for sentence, *sides in zip(search.target_check, search.guard.start.target, chosen.found.target, strict=True):
            before, after = (tuple(span for span in side if span.label in self._scored) for side in sides)
            if before != after:
                retagged.append(Retagged(sentence.tokens, before, after))
        return retagged

    def _result(self, search: Search, chosen: Candidate, load: Callable[[], Tagger]) -> Adaptation:
        data, start, encoder, seed = self._data, self._start, self._choice.encoder, self.options.seed
        before = search.guard.start if self._start_name else None
        # The start's own labels serve the guard, but measure nothing.
        source = search.guard.source if data.source or data.source_dev else None
        retagged = self._retagged(search, chosen) if before else []
        held_out = "dev" if data.dev else "labelled" if data.labelled else "agreement"
        return Adaptation(
            model_dir=self.workdir.model_dir if self.workdir else None,
            model=self._start_name,
            chosen=chosen.name,
            chosen_by="cross-validation" if search.is_cross_validated else held_out,
            candidates=tuple(self._scores(search, candidate, source) for candidate in search.candidates),
            source=_change(source, before.source if before else None, chosen.found.source, seed),
            target=_change(search.guard.labelled, before.labelled if before else None, chosen.found.labelled, seed),
            cost=Cost(*relative_cost(encoder, start)) if start and encoder and chosen.has_new_encoder else None,
            changed=len(retagged) / len(search.target_check) if before else None,
            label_map=data.label_map,
            quotes=tuple(retagged[index] for index in sample_indices(len(retagged), _NUM_QUOTES, seed)),
            warnings=tuple(self.warnings),
            notes=tuple(self.notes),
            _load=load,
        )
