"""Each top-level function's arguments, which are its command's flags, as a dataclass of options.

An option that a lower layer reads is declared in that layer's `options.py`, and inherited here.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from jaxshift import option
from jaxshift.adaptation.options import OBJECTIVES, AdaptOptions, RetokenizeOptions, SearchOptions
from jaxshift.adaptation.registry import METHODS
from jaxshift.advice.options import AuditOptions, MonitorOptions, SampleOptions
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import READERS
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.writing import WRITABLE
from jaxshift.files import PathLike
from jaxshift.models import DEFAULT_MODEL
from jaxshift.models.options import EncoderOptions, RunOptions
from jaxshift.models.predictor import Predictor
from jaxshift.shift.options import CompareOptions
from jaxshift.training.options import TrainOptions

# A list, a data frame or a dataset is the last of these.
CorpusLike = Corpus | PathLike | Iterable[Any]
# The last is a function of texts, or a pipeline of spaCy or transformers.
ModelLike = PathLike | Predictor | Callable[..., Any]

CORPUS_HELP = "a file, a folder, a quoted glob, `demo:NAME` or `corpus:NAME[/PART]`."
OWN_TAGGER_HELP = "The tagger: a Hugging Face name, a folder, or a finished workdir."
TAGGER_HELP = "The tagger: a Hugging Face name, a folder, a finished workdir, `spacy:NAME` or `pipeline:MODEL`."


class Reading(ReadOptions):
    format: str | None = option.per_corpus(f"One of {', '.join(READERS)}; by default the content decides.")


class Redacting(option.Options):
    redact: bool = option.switch("Leave the corpora's words and sentences out of results, reports and messages.")


class Caching(option.Options):
    cache: bool = option.switch(
        "Embeddings, other tools' answers and compiled programs are kept on disk unless this is off.", default=True
    )
    cache_dir: PathLike | None = option.text(None, "Where they go; by default `JAXSHIFT_CACHE`, or the user's cache.")


class Writing(option.Options):
    output: PathLike = option.text(None, "The file to write; a name ending in `.gz` is compressed.", required=True)
    to: str | None = option.text(None, f"One of {', '.join(WRITABLE)}; by default the extension decides.")
    overwrite: bool = option.switch("Replace the output if it exists.")


class Inspect(option.Options):
    input: CorpusLike = option.corpus(f"The corpus: {CORPUS_HELP}", required=True)


class Convert(Inspect, Writing):
    dedup: bool = option.switch("Drop repeated sentences.")


class Fetch(option.Options):
    corpora: Sequence[str] = option.names("Names from the catalog, or `all` for the openly licensed ones.", default=())
    models: Sequence[str] = option.names("Hugging Face names. They go into its cache, and work offline.", default=())
    data_dir: PathLike | None = option.text(
        None,
        "Where corpora go; by default `JAXSHIFT_DATA`, or the user's data folder. If it is given, each model is also "
        "copied to `models/NAME` below it, to be carried to another machine.",
    )
    mirror: str | None = option.text(None, "A web address that serves `OWNER/REPOSITORY/COMMIT/PATH` as GitHub does.")
    overwrite: bool = option.switch("Replace files that differ from the publisher's.")


class Compare(CompareOptions, SampleOptions, EncoderOptions, Redacting, Caching):
    source: CorpusLike = option.corpus(f"The training text: {CORPUS_HELP}", required=True)
    target: CorpusLike = option.corpus("The new text, labelled or not, given in the same ways.", required=True)
    model: ModelLike | None = option.text(
        None, "A tagger, to add its estimated F1 and predicted types. It should not have seen the source."
    )


class Matrix(CompareOptions, EncoderOptions, Redacting, Caching):
    corpora: Sequence[CorpusLike] = option.corpora(f"Two or more, each {CORPUS_HELP}")


class Rank(EncoderOptions, Caching):
    corpora: Sequence[CorpusLike] = option.like(Matrix, "corpora")
    target: CorpusLike = option.corpus("The text that the tagger is for.", required=True)
    types: Sequence[str] | None = option.names("The entity types wanted; by default the target's, or else all.")
    label_map: Mapping[str, str] | None = option.label_map()
    tests: Sequence[str] = option.like(
        CompareOptions, "tests", default=("words", "embeddings"), help="The distances to rank by; not `labels`."
    )
    max_sentences: int = option.like(CompareOptions, "max_sentences")
    seed: int = option.seed()


class Monitor(MonitorOptions, EncoderOptions, Redacting):
    source: CorpusLike = option.corpus(f"The reference, the same in every run: {CORPUS_HELP}", required=True)
    target: CorpusLike = option.corpus("The new batch. One that was seen before is not counted again.", required=True)
    state: PathLike = option.text(None, "The folder for embeddings, the history and `report.html`.", required=True)
    model: ModelLike | None = option.text(None, "A tagger, to follow its entity rate, confidence and estimated F1.")
    dev: CorpusLike | None = option.corpus(
        "For that F1: labelled text that `model` has not seen; by default the source, if it has labels."
    )


class Estimate(SampleOptions, RunOptions, Redacting, Caching):
    model: ModelLike | None = option.text(None, TAGGER_HELP)
    source: CorpusLike = option.corpus(
        f"Labelled text like the tagger's training data, but which it has not seen: {CORPUS_HELP}", required=True
    )
    target: CorpusLike | None = option.corpus("The new text. A file is sampled as it is read.", stream=True)
    predictions: CorpusLike | None = option.corpus(
        "In place of `model` and `target`: the new text as any tool tagged it.", stream=True
    )
    source_predictions: CorpusLike | None = option.corpus("With those: the source as the same tool tagged it.")
    reference: ModelLike | None = option.text(
        None,
        "A robust tagger, such as `adapt` makes, whose agreement is a second kind of evidence; or `train`, to train "
        "one on the source. That is the default if there are no scores.",
    )


class Audit(AuditOptions, RunOptions, Redacting, Caching):
    model: Sequence[ModelLike] | None = option.repeated(
        f"{TAGGER_HELP} List several to tell them apart. For scoring: others, beside the plan's."
    )
    target: CorpusLike | None = option.corpus(f"The text, sampled as it is read: {CORPUS_HELP}", stream=True)
    predictions: Sequence[CorpusLike] | None = option.repeated(
        "In place of `model` and `target`: the text as one or several tools tagged it.", corpus="stream"
    )
    exclude: Sequence[CorpusLike] | None = option.repeated(
        "Earlier plans or corpora, whose sentences are not to come again. A tagger's training text is left out too."
    )
    source: CorpusLike | None = option.corpus("For scoring: the training text, for scores on seen and unseen names.")
    output: PathLike | None = option.text(
        None, "A folder for the tasks and the plan; or a `.json` file for Label Studio, or a `.jsonl` one for doccano."
    )
    to: str | None = option.text(None, "`label_studio` or `doccano`, if only one is wanted.")
    plan: PathLike | None = option.text(None, "For scoring: the plan, or the `output` that it was written with.")
    labelled: CorpusLike | None = option.corpus(
        "For scoring: the tool's export. It may be partial, in any order, and tokenized differently."
    )
    overwrite: bool = option.switch("Replace files that are in the way, such as an earlier plan and its tasks.")


class LoadTagger(RunOptions):
    model: PathLike = option.text(None, OWN_TAGGER_HELP, required=True)


class Per(option.Options):
    per: str = option.choice(
        "sentence",
        "`document` gives a row for each row or line of the input, with offsets into its whole text.",
        ("sentence", "document"),
        "a unit of output",
    )


class Tag(Per, Writing, RunOptions, Caching, Reading):
    model: ModelLike = option.text(None, TAGGER_HELP, required=True)
    input: CorpusLike = option.corpus(f"The text: {CORPUS_HELP}", required=True)
    to: str | None = option.text(
        None, f"One of {', '.join(name for name in WRITABLE if name != 'text')}; by default the extension decides."
    )


class Train(TrainOptions, AdaptOptions):
    source: CorpusLike = option.corpus(f"The labelled text: {CORPUS_HELP}", required=True)
    workdir: PathLike = option.text(
        None, "Gets checkpoints, `metrics.jsonl` and the tagger in `model/`, and lets the run resume.", required=True
    )
    overwrite: bool = option.switch("Delete the run in the workdir, and start afresh.")
    model: PathLike = option.text(DEFAULT_MODEL, "The encoder or tagger to start from, by its name or folder.")
    dev: CorpusLike | None = option.corpus("Labelled text on which to choose the best weights and stop early.")
    target: CorpusLike | None = option.corpus("The text to adapt to. Its labels, if any, are not read.")
    adapt: Sequence[str] = option.names(
        f"Adaptation methods: any of {', '.join(METHODS)}, or your own, as in `my_package.MyMethod`.", default=()
    )


class Adapt(SearchOptions, Redacting, Caching):
    model: ModelLike | None = option.text(None, f"{TAGGER_HELP} Without one, a new tagger is built from the source.")
    source: CorpusLike | None = option.corpus(
        f"Labelled text like the tagger's training text: {CORPUS_HELP} Without it, the tagger's own labels serve."
    )
    target: CorpusLike = option.like(Train, "target", required=True)
    workdir: PathLike = option.like(Train, "workdir")
    labelled: Sequence[CorpusLike] | None = option.repeated(
        "Target sentences with true labels to learn from, 20 or more.", corpus="whole"
    )
    dev: CorpusLike | None = option.corpus("Other such sentences, to choose on. Without them, `labelled` serves.")
    source_dev: CorpusLike | None = option.corpus(
        "Labelled source text that `model` was not trained on, for the guard; by default a part of the source."
    )
    teacher: ModelLike | CorpusLike | None = option.text(
        None, "A better but slower tagger to learn from, or a corpus of target text that any tool has tagged."
    )
    lexicon: Any = option.text(None, "Names in the target: a folder of lists by type, or a table of names and types.")
    reuse: Sequence[PathLike] | None = option.repeated("Earlier workdirs, whose equal stages are not trained again.")
    overwrite: bool = option.like(Train, "overwrite")


class Retokenize(RetokenizeOptions, Redacting):
    source: CorpusLike = option.like(Train, "source")
    target: CorpusLike | None = option.corpus("The text to adapt to. It may be left out if `table` is given.")
    objective: str | None = option.choice(
        None, "The transport cost, by default `conditional`; or `joint`; or `softmax`.", OBJECTIVES, "an objective"
    )
    gold: CorpusLike | None = option.corpus(
        "Target text with true labels, to report the divergence against too. It changes no segmentation."
    )
    output: PathLike | None = option.text(None, "A `.jsonl` file for the corpus. The table goes to `NAME.xpiece.json`.")
    overwrite: bool = option.switch("Replace those files if they exist.")
