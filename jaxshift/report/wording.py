"""The phrases and number formats that the terminal and the HTML report share."""

import unicodedata
from collections.abc import Iterator

from jaxshift.corpus.summary import CorpusSummary
from jaxshift.errors import plural
from jaxshift.shift.results import Comparison, ShiftTest

HEADLINES = {True: "Shifted", False: "Not shifted", None: "Cannot tell"}
_RESAMPLING = {
    "documents": "whole documents",
    "blocks": "blocks of neighbouring sentences",
    "sentences": "single sentences",
    "rotation": "by rotation",
}
_BIDI_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def visible(text: str) -> str:
    """Returns text with its control characters spelled out, so that it cannot steer a terminal or reorder a line."""
    return "".join(
        ascii(char)[1:-1] if char in _BIDI_OVERRIDES or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char
        for char in text
    )


def headline(result: Comparison) -> tuple[str, str]:
    """Returns the answer in a word or two, and the rest of the verdict."""
    rest = result.verdict.removeprefix("Cannot tell: ")
    return HEADLINES[result.shifted], rest[0].upper() + rest[1:]


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def bar_label(value: float, decimals: int) -> str:
    """Returns a bar's label, which never reads as 0 for something that occurs."""
    if not value:
        return "none"
    smallest = 10 ** -(2 + (decimals or 1))
    shown = max(value, smallest)
    return "<" * (value < smallest) + (f"{shown:.{decimals}%}" if decimals else percent(shown))


def distance(value: float) -> str:
    return f"{value:.3f}"


def interval(test: ShiftTest) -> str:
    return f"{distance(test.interval[0])} to {distance(test.interval[1])}"


def pvalue(test: ShiftTest) -> str:
    return f"{test.pvalue:.2g}"


def reading(test: ShiftTest) -> str:
    """Returns a test's answer in words."""
    if test.shifted is None:
        return f"cannot tell: {test.doubt}"
    if not test.shifted:
        return "no shift found"
    return f"shifted; {test.placement}" if test.placement else "shifted"


def size(corpus: CorpusSummary) -> str:
    documents = f" in {plural(corpus.num_documents, 'document')}" if corpus.num_documents else ""
    entities = "unlabelled" if corpus.entities is None else plural(sum(corpus.entities.values()), "entity")
    return f"{plural(corpus.num_sentences, 'sentence')}{documents}, {entities}"


def findings(result: Comparison) -> Iterator[tuple[str, str]]:
    """Yields a topic and a sentence for each way in which the corpora differ. None quotes their text."""
    found, source, target = result.drivers, result.drivers.source, result.drivers.target
    both = [rate for rate in found.types if rate.source and rate.target and abs(rate.source - rate.target) >= 0.05]
    if both:
        yield "Type shares", ", ".join(f"{r.name} {percent(r.source)} → {percent(r.target)}" for r in both[:4])
    for role, names in (("source", found.types_only_in_source), ("target", found.types_only_in_target)):
        if names:
            yield f"Only in {role}", ", ".join(names)
    names_part = "" if found.unseen_names is None else f" and {percent(found.unseen_names)} of its entity names"
    yield "Unseen in source", f"{percent(found.unseen_words)} of the target's words{names_part}"
    yield (
        "Casing",
        (
            f"capitalised words {percent(source.capitalised_words)} → {percent(target.capitalised_words)}, "
            f"lower-case sentences {percent(source.lower_case_sentences)} → {percent(target.lower_case_sentences)}"
        ),
    )
    length = f"words a sentence {source.words_per_sentence:.1f} → {target.words_per_sentence:.1f}"
    if source.subwords_per_word is not None and target.subwords_per_word is not None:
        length += f", subwords a word {source.subwords_per_word:.2f} → {target.subwords_per_word:.2f}"
    yield "Length", length
    if found.shared_sentences:
        yield "On both sides", plural(found.shared_sentences, "target sentence")


def unified(result: Comparison) -> str:
    return "Unified types: " + ", ".join(f"{old} → {new}" for old, new in result.label_map.items()) + "."


def method(result: Comparison) -> Iterator[str]:
    """Yields what a reader needs to know of how the result came about."""
    if result.resampling:
        yield f"Resampled {_RESAMPLING[result.resampling]}, {plural(result.options.num_resamples, 'time')}."
    if result.encoder and (test := result.tests.get("embeddings")):
        yield f"Embedded {test.num_source:,} + {test.num_target:,} sentences with {result.encoder['name']}."
    if result.label_map:
        yield unified(result)


def notes(*results: Comparison) -> list[str]:
    """Returns what the readers assumed or left out, naming the corpora that each note is about."""
    about: dict[str, dict[str, None]] = {}
    for result in results:
        for role, name in (("source", result.source), ("target", result.target)):
            for note in result.corpora[role].notes:
                about.setdefault(note, {})[name] = None
    return [f"{', '.join(names)}: {note}" for note, names in about.items()]
