"""How a tagger was trained: `train`'s result, which is saved with the model as training.json and as a model card."""

import dataclasses
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from jaxshift.corpus import digests
from jaxshift.corpus.sentence import Sentence
from jaxshift.version import __version__

if TYPE_CHECKING:
    from jaxshift.models.hub import ModelFiles

FILENAME, SENTENCES = "training.json", "training_sentences.v1.bin"
_VERSION = 1
_SHARED_BY_CHANCE = 0.02
_MARKUP = re.compile(r"[\\`*_<>\[\]|&#~$!]")
_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    """A finished run, in figures.

    Attributes:
        model_dir: Where the tagger was saved, if it was.
        model: The encoder or tagger that it started from, if any.
        types: The entity types that it knows.
        steps: Optimizer steps, over all stages.
        resumed_from_step: Where this call took the run up; 0 if it was fresh.
        final_loss: The last step's loss.
        tokens_per_second: Subwords, special ones included, without padding, compilation, scoring or saving.
        dev: With a dev set, the kept weights' `f1` and `step`, and whether the run `stopped_early`.
        data: Each corpus's name, size and SHA-256, by role.
        settings: The options that shaped the result.
        hardware: The `device`, `num_devices`, `num_processes` and `dtype`.
        adaptation: What each adaptation method measured, by name.
        warnings: What to beware of.
        notes: What was assumed or left out in reading the corpora. They are not saved with the model.
        sentences: Digests of the labelled sentences that it, or a tagger that it started from, learnt from.
    """

    model_dir: str | None = None
    model: str | None
    types: list[str]
    steps: int
    resumed_from_step: int = 0
    final_loss: float
    tokens_per_second: float
    dev: dict[str, Any] | None = None
    data: dict[str, dict[str, Any]]
    settings: dict[str, Any]
    hardware: dict[str, Any]
    adaptation: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    warnings: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    sentences: frozenset[bytes] = dataclasses.field(default=frozenset(), repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        fields = dataclasses.asdict(dataclasses.replace(self, sentences=frozenset()))
        return {name: value for name, value in fields.items() if name != "sentences"}

    @property
    def trains_subwords(self) -> bool:
        """Whether a word's later subwords learnt to continue its tag."""
        return bool(self.settings.get("subword_weight"))

    def has_seen(self, sentence: Sentence) -> bool:
        return digests.digest(sentence.tokens) in self.sentences

    def count_seen(self, sentences: Sequence[Sentence]) -> int:
        """Returns how many it was trained on, or 0 if as few as any two texts may share."""
        count = sum(map(self.has_seen, sentences)) if self.sentences else 0
        return count if count > _SHARED_BY_CHANCE * len(sentences) else 0

    @classmethod
    def read(cls, files: "ModelFiles") -> Self | None:
        """Returns a model's record, if jaxshift trained it."""
        stored = files.read_json(FILENAME) if "jaxshift_version" in files.read_json("config.json") else {}
        if not stored:
            return None
        if stored.get("version") != _VERSION:
            _logger.warning("%s: its %s is not one that this release knows, and was not read.", files.name, FILENAME)
            return None
        known = {field.name: stored[field.name] for field in dataclasses.fields(cls) if field.name in stored}
        seen = files.find(SENTENCES)
        known["sentences"] = digests.from_bytes(seen.read_bytes() if seen else b"")
        try:
            return dataclasses.replace(cls(**known), model_dir=files.name if files.is_folder else None)
        except TypeError as error:
            _logger.warning("%s: its %s is damaged (%s), and was not read.", files.name, FILENAME, error)
            return None


def _escaped(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _history(record: TrainingRecord) -> Iterator[str]:
    hardware = f"{record.hardware['num_devices']} × {record.hardware['device']} in {record.hardware['dtype']}"
    dev = record.dev
    kept = f" The weights are those of step {dev['step']:,}, with dev F1 {dev['f1']:.3f}." if dev else ""
    yield (
        f"Trained from {_escaped(record.model or 'scratch')} for {record.steps:,} steps on {_escaped(hardware)}, "
        f"to a loss of {record.final_loss:.4g}.{kept}"
    )
    yield "## Data"
    yield _table(
        ("Role", "Name", "Sentences", "Tokens", "SHA-256"),
        (
            (role, data["name"], data.get("num_sentences", ""), data.get("num_tokens", ""), data["sha256"][:16])
            for role, data in record.data.items()
        ),
    )
    yield "## Settings"
    yield _table(
        ("Setting", "Value"), ((name, json.dumps(value, ensure_ascii=False)) for name, value in record.settings.items())
    )
    if record.adaptation:
        yield "## Adaptation"
        figures = ((method, *figure) for method, own in record.adaptation.items() for figure in own.items())
        yield _table(("Method", "Figure", "Value"), figures)
    if record.warnings:
        yield "## Warnings"
        yield "\n".join(f"- {_escaped(warning)}" for warning in record.warnings)


def card_files(
    types: Sequence[str], record: TrainingRecord | None, *, pipeline: Mapping[str, Any] | None
) -> dict[str, bytes]:
    """Returns the model card, with the front matter that the hub reads, and the record's files. None quotes text.

    `pipeline` has the settings for `transformers.pipeline`, if that can run the model.
    """
    front = ["pipeline_tag: token-classification", "tags: [named-entity-recognition, jaxshift]"]
    usage = "jaxshift tag --model=THIS_FOLDER --input=new.txt --output=tagged.jsonl"
    parts = [
        "\n".join(["---", *["library_name: transformers"] * bool(pipeline), *front, "---"]),
        "# Named-entity tagger",
        f"Finds {', '.join(map(_escaped, types))}. Saved by jaxshift {__version__}.",
        f"```sh\n{usage}\n```",
    ]
    if pipeline:
        settings = ", ".join(f"{name}={json.dumps(value)}" for name, value in pipeline.items())
        parts.append(
            f'```python\nner = transformers.pipeline("token-classification", model=THIS_FOLDER, {settings})\n```'
        )
        parts.append(
            "The pipeline has no Viterbi decoding. `jaxshift evaluate --model=pipeline:THIS_FOLDER` scores it."
        )
        if not (record and record.trains_subwords):
            parts.append("Its later subwords were not trained, so it may do much worse there on handles and links.")
    else:
        parts.append("Only jaxshift loads it. Its vocabulary.json lists every word of the text that it was trained on.")
    files = {"README.md": "\n\n".join([*parts, *(_history(record) if record else ())]).encode() + b"\n"}
    if record:
        # It travels with the model, and so does not say where that lay.
        stored = {"version": _VERSION, **record.to_dict(), "model_dir": None, "notes": []}
        files[FILENAME] = json.dumps(stored, indent=2).encode()
        files[SENTENCES] = digests.to_bytes(record.sentences)
    return files
