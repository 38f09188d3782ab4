"""Getting a better tagger for new text, with no choice of method."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jaxshift import option
from jaxshift.adaptation.options import SearchOptions
from jaxshift.advice.next_steps import command_line
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike, ModelLike
from jaxshift.api.corpora import as_corpus, listed
from jaxshift.api.output_paths import declaring_outputs
from jaxshift.api.taggers import as_predictor
from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor

if TYPE_CHECKING:
    from jaxshift.adaptation.automatic.result import Adaptation
    from jaxshift.adaptation.lexicon import LexiconLike


def names_a_model(argument: PathLike) -> bool:
    """Tells a teacher that is a model's folder or hub name from one that is a corpus of its predictions."""
    from jaxshift.models.loading import is_prefixed

    name, path = os.fspath(argument), to_path(argument)
    if is_prefixed(name):
        return True
    if name.startswith(("corpus:", "demo:")) or set(name) & set("*?["):
        return False
    if path.exists():
        return path.is_dir() and any((path / marker).exists() for marker in ("config.json", "run.json"))
    # A mistyped file should get a file's message. Hub names may have dots, but only as in version numbers.
    return not path.suffix[1:].isalpha()


def _as_teacher(teacher: Any, dtype: str, caching: arguments.Caching) -> Corpus | Predictor | None:
    if teacher is None or isinstance(teacher, Predictor):
        return teacher
    if callable(teacher) or (isinstance(teacher, str | os.PathLike) and names_a_model(teacher)):
        return as_predictor(teacher, RunOptions(dtype=dtype), caching)
    return as_corpus(teacher)


@option.documented(arguments.Adapt)
@declaring_outputs
def adapt(
    model: ModelLike | None = None,
    source: CorpusLike | None = None,
    target: CorpusLike | None = None,
    *,
    workdir: PathLike | None = None,
    labelled: CorpusLike | Sequence[Corpus | PathLike] | None = None,
    dev: CorpusLike | None = None,
    source_dev: CorpusLike | None = None,
    teacher: ModelLike | CorpusLike | None = None,
    lexicon: "LexiconLike | None" = None,
    keep_encoder: bool = False,
    new_encoder: PathLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    max_words: int | None = None,
    learning_rate: float = SearchOptions.learning_rate,
    seed: int = 0,
    num_microbatches: int = 1,
    dtype: str = "auto",
    reuse: PathLike | Sequence[PathLike] | None = None,
    overwrite: bool = False,
    redact: bool = False,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> "Adaptation":
    """Trains a few candidate taggers for the target, and returns the best that passes a guard, as `tagger`.

    `model` and `teacher` may be any `Predictor` or function, and `lexicon` a dict of lists. Without a `workdir`,
    nothing is saved. For several hosts, call `jax.distributed.initialize` first, and then this on each alike.
    """
    options = option.select(SearchOptions, locals())
    caching = option.select(arguments.Caching, locals())
    if target is None:
        raise InputError("adapt needs the text to adapt to. Pass --target.")
    from jaxshift.adaptation.automatic.data import Given
    from jaxshift.adaptation.automatic.run import AdaptRun
    from jaxshift.models.loading import is_trainable
    from jaxshift.training.hosts import together
    from jaxshift.training.workdir import Workdir

    if reuse and workdir is None:
        raise InputError("reuse needs a workdir of its own. Give one.")
    text = as_corpus(target)
    source, source_dev, dev = (None if corpus is None else as_corpus(corpus) for corpus in (source, source_dev, dev))
    every = [] if labelled is None else list(map(as_corpus, listed(labelled, (Corpus,))))
    own: Any = model if model is not None and together(lambda: is_trainable(model)) else None
    external = as_predictor(model, RunOptions(), caching) if model is not None and own is None else None
    given = Given(text, source, source_dev, every, dev, _as_teacher(teacher, dtype, caching), lexicon, external)
    folder = None if workdir is None else Workdir(workdir, reused=listed(reuse or [], ()))
    result = AdaptRun(own, given, options, folder, overwrite=overwrite).complete()
    if result.model_dir and text.name and result.chosen != "start":
        models = list(filter(None, (result.model, result.model_dir)))
        # The labels may have come from an audit in the usual folder.
        output = f"{os.path.dirname(result.model_dir)}/audit" if every else "audit"
        command = command_line("audit", model=models, target=text.name, output=output, types=options.types)
        result = dataclasses.replace(result, next_command=command)
    return result.redacted() if redact else result
