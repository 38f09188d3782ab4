"""The commands: flags in, a call of the function of the same name, result out.

A command's `--help` is its summary in main.py, its docstring here, and its flags.
"""

import contextlib
import dataclasses
import logging
import os
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from absl import flags

import jaxshift
from jaxshift import Comparison, Corpus, Tagger, option
from jaxshift.api import arguments
from jaxshift.api.arguments import Caching, Reading, Redacting
from jaxshift.api.evaluation import Evaluate
from jaxshift.cli import hosts, inputs, outputs, process
from jaxshift.cli.outputs import Printing, Reporting
from jaxshift.files import PathLike, refuse_existing, write_whole
from jaxshift.models import DEFAULT_ENCODER
from jaxshift.models.options import RunOptions
from jaxshift.report.data import to_csv
from jaxshift.shift.options import CompareOptions

SHIFT_FOUND = 3
_COMMON = (Printing, Redacting, Caching, Reading)
_RUNNING = tuple(option.declared(RunOptions))
_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Command:
    """A command.

    Attributes:
        run: Takes the parsed flags, and returns the exit status, or None for 0.
        groups: The dataclasses whose options are its flags: its function's arguments, then what only a command takes.
    """

    run: Callable[[flags.FlagValues], int | None]
    groups: tuple[type, ...]

    def define_flags(self, values: flags.FlagValues) -> None:
        inputs.define(values, *self.groups)

    def help(self) -> str:
        lines = [line.strip() for line in (self.run.__doc__ or "").strip().splitlines()] + ["", "Flags:"]
        for name, own in sorted(option.declared(*self.groups).items(), key=lambda item: item[1].per_corpus):
            default = f" Default: {own.default_text}." if own.default_text else ""
            text = textwrap.wrap(own.help + default, 75, break_on_hyphens=False)
            lines.append(f"  {own.spelling(name):<25}" + ("\n" + " " * 27).join(text))
        if Reading in self.groups:
            lines += ["", "--format and the flags below it can be given for one corpus alone: --format=target=lines."]
        return "\n".join(lines)


def _takes(*groups: type) -> Callable[[Callable[[flags.FlagValues], int | None]], Command]:
    return lambda run: Command(run, groups)


class _ShiftFlags(option.Options):
    fail_on_shift: bool = option.switch(f"Exit with status {SHIFT_FOUND} if there is a shift.")


class _MatrixFlags(_ShiftFlags):
    output: str | None = option.text(None, "A CSV file to write, with a row for each pair and test.")


class _EvaluateFlags(option.Options):
    predictions_column: str | None = option.text(None, "The predictions' column of tags, if it is not `--tag_column`.")


class _DemoFlags(option.Options):
    model: str = option.text(DEFAULT_ENCODER, "The small encoder, which both embeds and is trained.")
    seed: int = option.seed()


def _prepared(values: flags.FlagValues, cls: type) -> dict[str, Any]:
    """Returns a function's keywords, and only then sets up JAX, so that bad input does not wait for its import."""
    keywords = inputs.keywords(values, cls)
    process.keep_compiled_programs(values)
    return keywords


def _warn_of_unused_tests(values: flags.FlagValues, *, has_model: bool = False) -> None:
    options = inputs.checked(values, CompareOptions)
    needs = {"encoder": "embeddings"} | ({} if has_model else {"max_sentences": "embeddings", "label_map": "labels"})
    for name, test in needs.items():
        if test not in options.tests:
            inputs.warn_unused(values, [name], f"without the {test} test")
    for test in options.min_distance if isinstance(options.min_distance, dict) else ():
        if test not in options.tests:
            _logger.warning("--min_distance=%s=... has no effect without that test.", test)


def _shift_status(pairs: Iterable[Comparison], values: flags.FlagValues) -> int:
    return SHIFT_FOUND if values.fail_on_shift and any(pair.shifted for pair in pairs) else 0


@_takes(arguments.Compare, _ShiftFlags, Reporting, *_COMMON)
def compare(values: flags.FlagValues) -> int:
    """jaxshift compare --source=train.conll --target=new.txt --report_dir=report
    jaxshift compare --source=dev.conll --target=tickets.csv --model=run --by=channel
    """
    _warn_of_unused_tests(values, has_model=values.model is not None)
    if values.model is None:
        inputs.warn_unused(values, ("types", "min_f1"), "without --model")
    result: Any = jaxshift.compare(**_prepared(values, arguments.Compare))
    if getattr(result, "estimate", None):
        roles = {"source": values.source, "target": values.target}
        result = dataclasses.replace(result, estimate=outputs.with_reading_flags(result.estimate, values, roles))
    outputs.show(result, values)
    return _shift_status([result], values)


@_takes(arguments.Matrix, _MatrixFlags, Reporting, *_COMMON)
def matrix(values: flags.FlagValues) -> int:
    """jaxshift matrix --corpora=news.conll,forum.conll,tickets.txt --report_dir=report

    In each pair, the one named first is the source.
    """
    _warn_of_unused_tests(values)
    if values.output is not None and not values.overwrite:
        refuse_existing(values.output)
    result = jaxshift.matrix(**_prepared(values, arguments.Matrix))
    outputs.show(result, values)
    if values.output is not None:
        write_whole(values.output, [to_csv(result).encode(errors="backslashreplace")], overwrite=values.overwrite)
    return _shift_status(result.pairs, values)


@_takes(arguments.Estimate, Reporting, *_COMMON)
def estimate(values: flags.FlagValues) -> None:
    """jaxshift estimate --model=run --source=dev.conll --target=tickets.csv --min_f1=0.8 --by=channel
    jaxshift estimate --predictions=tickets.jsonl --source=dev.conll --source_predictions=dev.jsonl
    """
    for role in ("source", "target", "predictions", "source_predictions"):
        if values[role].value == "":  # A script may pass the flags of both usages, and leave some empty.
            values[role].present = 0
    keywords = inputs.keywords(values, arguments.Estimate)
    if values.model is None:
        inputs.warn_unused(values, _RUNNING, "without --model")
    else:
        process.keep_compiled_programs(values)
    roles = {role: values[role].value for role in ("source", "target", "predictions")}
    outputs.show(outputs.with_reading_flags(jaxshift.estimate(**keywords), values, roles), values)


@_takes(arguments.Audit, Reporting, *_COMMON)
def audit(values: flags.FlagValues) -> None:
    """jaxshift audit --model=run --target=tickets.csv --output=audit             # or --model=plain,adapted
    jaxshift audit --plan=audit --labelled=export.json --report_dir=audit
    jaxshift audit --model=run,tuned --target=tickets.csv --exclude=audit --output=second
    """
    if values.labelled is None:
        inputs.warn_unused(values, ["min_f1", "by", "source", "max_examples"], "until the sentences are labelled")
    else:
        for_choosing = ("budget", "width", "exclude", "to", "types", "max_sentences", "seed")
        inputs.warn_unused(values, for_choosing, "on scoring, since the plan fixes it")
    keywords = inputs.keywords(values, arguments.Audit)
    if keywords.get("exclude"):
        from jaxshift.advice.audit_tasks import names_a_plan

        given = keywords["exclude"]
        keywords["exclude"] = [own if names_a_plan(own) else inputs.read(own, values, "exclude") for own in given]
    if keywords.get("model"):
        process.keep_compiled_programs(values)
    else:
        inputs.warn_unused(values, _RUNNING, "without --model")
    outputs.show(jaxshift.audit(**keywords), values)


@_takes(arguments.Rank, Reporting, *_COMMON)
def rank(values: flags.FlagValues) -> None:
    """jaxshift rank --corpora=news.conll,forum.conll,corpus:wikigold --target=tickets.csv --types=PER,ORG"""
    result = jaxshift.rank(**_prepared(values, arguments.Rank))
    outputs.show(outputs.with_reading_flags(result, values, {"source": result.best}), values)


@_takes(arguments.Monitor, Reporting, *_COMMON)
def monitor(values: flags.FlagValues) -> int:
    """jaxshift monitor --source=reference.csv --target=today.csv --state=monitor --min_distance=words=0.1
    jaxshift monitor --source=reference.csv --target=today.csv --state=monitor --model=run --dev=dev.conll

    An alarm exits with status 3.
    """
    if values.model is None:
        inputs.warn_unused(values, ["dev"], "without --model")
    result = jaxshift.monitor(**_prepared(values, arguments.Monitor))
    outputs.show(outputs.with_reading_flags(result, values, {"source": values.source, "target": values.target}), values)
    return SHIFT_FOUND if result.alarm else 0


@contextlib.contextmanager
def _training(values: flags.FlagValues) -> Iterator[None]:
    """Sets this process up for training, and joins it to any others."""
    process.keep_freed_memory()
    with hosts.joined(values):
        process.silence_storage_libraries()
        process.keep_compiled_programs(values)
        yield


@_takes(arguments.Adapt, hosts.HostOptions, Reporting, *_COMMON)
def adapt(values: flags.FlagValues) -> None:
    """jaxshift adapt --model=dslim/bert-base-NER --source=train.conll --target=new.txt --workdir=adapted
    jaxshift adapt --model=run --target=new.txt --labelled=export.json --keep_encoder --workdir=tuned

    It trains a few candidates, and keeps the best in WORKDIR/model. The same command again resumes it.
    """
    from jaxshift.api.adapt import names_a_model

    def keywords() -> dict[str, Any]:
        found = inputs.keywords(values, arguments.Adapt)
        if values.teacher is not None and not names_a_model(values.teacher):
            found["teacher"] = inputs.read(values.teacher, values, "teacher")
        return found

    inputs.checked(values, arguments.Adapt)  # A mistyped number should not wait for the other hosts.
    with _training(values):
        from jaxshift.training.hosts import is_first, together

        result = jaxshift.adapt(**together(keywords))
    if is_first():
        result = outputs.with_reading_flags(result, values, {"target": values.target})
        outputs.print_result(result, values)
        outputs.write_report(result, values)


def trained(values: flags.FlagValues, *, workdir: PathLike | None = None, read: inputs.Reader = inputs.read) -> Tagger:
    """Returns the tagger that train's flags ask for, on every process. A sweep brings its own `workdir` and `read`."""
    inputs.checked(values, arguments.Train)  # A mistyped number should not wait for the other hosts.
    if values.dev is None:
        inputs.warn_unused(values, ("evaluate_every", "patience"), "without --dev")
    if "multicell" in values.adapt:
        inputs.warn_unused(values, ("model", "max_length"), "on the Multi-cell LSTM")
    if any("." in name for name in values.adapt):
        sys.path.append(os.getcwd())  # As `python -m jaxshift` would find a method of the user's.
    with _training(values):
        from jaxshift.training.hosts import together

        keywords = together(lambda: inputs.keywords(values, arguments.Train, read))
        keywords["workdir"] = workdir or values.workdir
        return jaxshift.train(**keywords)


@_takes(arguments.Train, hosts.HostOptions, Reporting, *_COMMON)
def train(values: flags.FlagValues) -> None:
    """jaxshift train --source=train.conll --dev=dev.conll --workdir=run --report_dir=run
    jaxshift train --source=train.conll --target=new.txt --adapt=xpiece,dann --lexicon=names --workdir=adapted

    It runs on one device or many hosts. The same command again resumes it.
    """
    tagger = trained(values)
    from jaxshift.training.hosts import is_first

    if is_first() and tagger.training:
        outputs.print_result(tagger.training, values)
        outputs.write_report(tagger.training, values)


@_takes(arguments.Retokenize, *_COMMON)
def retokenize(values: flags.FlagValues) -> None:
    """jaxshift retokenize --source=train.conll --target=new.txt --lexicon=names --output=resegmented.jsonl"""
    outputs.show(jaxshift.retokenize(**_prepared(values, arguments.Retokenize)), values)


def _read_for_scoring(argument: str, values: flags.FlagValues, role: str | None) -> Corpus:
    keywords, column = inputs.reading_keywords(argument, values, role), values.predictions_column
    if role == "predictions" and column:
        keywords["tag_column"] = int(column) if column.isdecimal() else column
    return jaxshift.read(argument, **keywords)


@_takes(Evaluate, _EvaluateFlags, Reporting, *_COMMON)
def evaluate(values: flags.FlagValues) -> None:
    """jaxshift evaluate --model=run/model --target=test.conll --source=train.conll --report_dir=errors
    jaxshift evaluate --model=plain,adapted --target=export.json --by=channel
    jaxshift evaluate --predictions=tagged.conll --target=test.conll
    """
    if values["model"].present > 1:
        _logger.warning("Only the last --model counts. To give several, list them with commas between.")
    keywords = inputs.keywords(values, Evaluate, _read_for_scoring)
    if values.predictions is not None:
        inputs.warn_unused(values, _RUNNING, "without --model")
    elif values.model is not None:
        inputs.warn_unused(values, ["predictions_column"], "without --predictions")
        process.keep_compiled_programs(values)
    result = jaxshift.evaluate(**keywords)
    outputs.show(result, values)
    if result.examples and values.report_dir is None and not values.json:
        print("\nTo see the errors in their sentences, add --report_dir=FOLDER.")


@_takes(arguments.Tag, *_COMMON)
def tag(values: flags.FlagValues) -> None:
    """jaxshift tag --model=run/model --input=new.txt --output=tagged.jsonl
    jaxshift tag --model=run/model --input=tickets.csv --per=document --output=tagged.csv

    The file may be of any size. JSON lines, CSV and Parquet keep the entities' offsets and confidences.
    """
    process.keep_compiled_programs(values)
    keywords = inputs.given(values, arguments.Tag) | inputs.reading_keywords(values.input, values)
    outputs.print_result(jaxshift.tag(**keywords), values)


@_takes(arguments.Inspect, Printing, Redacting, Reading)
def inspect(values: flags.FlagValues) -> None:
    """jaxshift inspect --input=train.conll"""
    outputs.print_result(jaxshift.inspect(**inputs.keywords(values, arguments.Inspect)), values)


@_takes(arguments.Convert, Printing, Redacting, Reading)
def convert(values: flags.FlagValues) -> None:
    """jaxshift convert --input=train.conll --output=train.jsonl"""
    outputs.print_result(jaxshift.convert(**inputs.keywords(values, arguments.Convert)), values)


@_takes(arguments.Fetch, Printing)
def fetch(values: flags.FlagValues) -> None:
    """jaxshift fetch --corpora=wikigold,wnut17 --models=google-bert/bert-base-cased

    With no flags, it lists the catalog.
    """
    outputs.print_result(jaxshift.fetch(**inputs.keywords(values, arguments.Fetch)), values)


@_takes(_DemoFlags, Reporting, Printing, Redacting, Caching)
def demo(values: flags.FlagValues) -> None:
    """jaxshift demo --report_dir=report

    It takes about two minutes. The corpora are invented and model-labelled.
    """
    from jaxshift.cli.demo import run

    run(values)
