"""The README.md of a saved tagger: what it is, and the data and settings behind it. It quotes no text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from jaxshift.models.training_record import TrainingRecord
from jaxshift.version import __version__

_MARKUP = re.compile(r"[\\`*_<>\[\]|&#~$!]")


def _text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _history(record: TrainingRecord) -> Iterator[str]:
    hardware = f"{record.hardware['num_devices']} × {record.hardware['device']} in {record.hardware['dtype']}"
    yield (
        f"Trained from {_text(record.model or 'scratch')} for {record.steps:,} steps on {_text(hardware)}, "
        f"to a loss of {record.final_loss:.4g}."
        + (
            f" The weights are those of step {record.dev['step']:,}, with dev F1 {record.dev['f1']:.3f}."
            if record.dev
            else ""
        )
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
        yield "\n".join(f"- {_text(warning)}" for warning in record.warnings)


def model_card(types: Sequence[str], record: TrainingRecord | None, *, in_transformers: bool) -> bytes:
    """Returns the card, with the front matter that the Hugging Face hub reads."""
    front = ["pipeline_tag: token-classification", "tags: [named-entity-recognition, jaxshift]"]
    usage = "jaxshift tag --model=THIS_FOLDER --input=new.txt --output=tagged.jsonl"
    parts = [
        "\n".join(["---", *["library_name: transformers"] * in_transformers, *front, "---"]),
        "# Named-entity tagger",
        f"Finds {', '.join(map(_text, types))}. Saved by jaxshift {__version__}.",
        f"```sh\n{usage}\n```",
    ]
    if in_transformers:
        parts.append(
            "It also loads in transformers. A word's tag is that of its first subword, so give the pipeline "
            '`aggregation_strategy="first"`.'
        )
    else:
        parts.append("Only jaxshift loads it. Its vocabulary.json lists every word of the text that it was trained on.")
    return "\n\n".join([*parts, *(_history(record) if record else ())]).encode() + b"\n"
