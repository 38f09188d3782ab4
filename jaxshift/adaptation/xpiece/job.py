"""The work of `retokenize`: from corpora and a model's vocabulary to a table and its report."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from jaxshift.adaptation.distant import DistantLabels, DistantOptions, bare_text, confident_labels, given_labels
from jaxshift.adaptation.lexicon import LexiconLike
from jaxshift.adaptation.registry import configured
from jaxshift.adaptation.xpiece import solving
from jaxshift.adaptation.xpiece.counts import Counts
from jaxshift.adaptation.xpiece.options import SolverOptions
from jaxshift.adaptation.xpiece.results import Retokenization
from jaxshift.adaptation.xpiece.retokenization import kl_table, most_changed, with_subwords_of
from jaxshift.adaptation.xpiece.table import Table
from jaxshift.adaptation.xpiece.table_file import load_table
from jaxshift.adaptation.xpiece.word_pieces import WordPieces
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.type_names import onto_types, unused_key_warnings
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.hub import ModelFiles, model_files
from jaxshift.models.subwords import load_word_tokenizer
from jaxshift.scoring.evaluation import require_labels
from jaxshift.training.options import TrainOptions
from jaxshift.training.tag_set import TagSet


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `jaxshift.retokenize`, which describes them."""

    model: PathLike
    types: Sequence[str] | None
    label_map: Mapping[str, str] | None
    lexicon: LexiconLike | None
    distant_labels: bool
    adapt_options: Mapping[str, Any]
    table: PathLike | None
    seed: int

    def __post_init__(self) -> None:
        for key in self.adapt_options:
            if key.rpartition(".")[0] not in ("xpiece", "distant"):
                raise InputError(f"--adapt_options names {key}, but here options start with xpiece. or distant.")


def _distant(target: Corpus, types: Sequence[str], files: ModelFiles, request: Request) -> DistantLabels:
    options = configured(DistantOptions, ["distant"], request.adapt_options)
    given = given_labels(
        target,
        types,
        lexicon=request.lexicon,
        are_its_own=request.distant_labels,
        label_map=request.label_map,
        options=options,
    )
    if given is not None:
        return given
    if not any("TokenClassification" in name for name in files.read_json("config.json").get("architectures") or ()):
        raise InputError(
            "X-Piece needs distant labels for the target. Pass --lexicon; or --distant_labels, if its own labels are "
            "machine-made; or as --model a tagger trained on the source, whose confident spans then serve."
        )
    from jaxshift.models.loading import load_tagger

    tagger = load_tagger(request.model, max_length=None, dtype="auto")
    tagged = tagger.tag(bare_text(target)).rename_types(onto_types(tagger.types, types, request.label_map))
    return dataclasses.replace(confident_labels(tagged, types, options), given_types=tagger.types)


def retokenize(
    source: Corpus, target: Corpus | None, gold: Corpus | None, request: Request
) -> tuple[Retokenization, Table]:
    """Returns the result, and the table behind it."""
    options = TrainOptions(types=request.types, label_map=request.label_map, seed=request.seed)
    solver = configured(SolverOptions, ["xpiece"], request.adapt_options)
    require_labels(source, "source", "be re-cut by type")
    if target is None and request.table is None:
        raise InputError("X-Piece needs the text to adapt to. Pass --target, or a --table that was solved before.")
    tag_set = TagSet.of(source, (), options, model="")
    types, typed = tuple(tag_set.continued), source.rename_types(tag_set.names)
    files = model_files(request.model)
    pieces = WordPieces(load_word_tokenizer(files), files.name)
    distant = None if target is None else _distant(target, types, files, request)
    labelled = {} if distant is None else {"distant": distant.corpus}
    if gold is not None:
        require_labels(gold, "gold", "show the true divergence")
        labelled["gold"] = gold.rename_types(onto_types(list(gold.entities or ()), types, options.label_map))
    counts, targets = (
        Counts.of(typed, pieces, types),
        {role: Counts.of(c, pieces, types) for role, c in labelled.items()},
    )
    corpora = [corpus for corpus in (source, target, gold) if corpus is not None]
    given = [
        *(source.entities or ()),
        *(distant.given_types if distant else ()),
        *(() if gold is None else gold.entities or ()),
    ]
    warnings = [*(distant.warnings if distant else ()), *unused_key_warnings(given, options.label_map)]
    if request.table is None:
        table = solving.unsolved_table(counts, pieces, types)
        candidates = solving.candidate_ids(table, pieces)
        table = solving.filled(table, *solving.solve_table(counts, targets["distant"], candidates, solver))
    else:
        table = load_table(request.table, pieces, types, options.label_map)
        warnings += [f"{key} has no effect with --table." for key in request.adapt_options if key.startswith("xpiece.")]
    # Without entities on the target's side, there is no distribution to be far from.
    kl = kl_table(counts, {role: own for role, own in targets.items() if own.units}, table, pieces, seed=options.seed)
    entity = {cuts: kinds["entity"] for cuts, kinds in kl.get("distant", {}).items()}
    result = Retokenization(
        corpus=with_subwords_of(source, table.recut(typed, pieces, seed=options.seed)),
        source=source.name,
        target=None if target is None else target.name,
        table=None if request.table is None else os.fspath(request.table),
        types=types,
        changed=table.change_rate(counts.units),
        kl_before=entity.get("default"),
        kl_after=entity.get("xpiece"),
        kl_random=entity.get("random"),
        kl=kl,
        converged=table.solver["converged"],
        solver=table.solver,
        distant=distant.figures if distant else None,
        quotes=most_changed(counts, table),
        warnings=(*warnings, *solving.solver_warnings(table)),
        notes=tuple(f"{corpus.name}: {note}" for corpus in corpora for note in corpus.notes),
    )
    return result, table
