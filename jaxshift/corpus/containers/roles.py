"""Guesses what a column holds, from its name or its values."""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from jaxshift.corpus.tags import BLANKS, OUTSIDE, are_ids, is_tag, shows_prefixes, spelt_outside

# The usual names of each kind of column, best evidence first.
TEXT = (
    *("text", "sentence", "content", "body", "message", "tweet", "review", "comment", "description", "abstract"),
    *("paragraph", "utterance", "post", "note", "document", "texts", "sentences", "full_text", "raw_text", "data"),
)
WORD = ("tokens", "words", "token", "word", "form", "str_words", "tokenized_text")
TAG = (
    *("ner_tags", "ner_tag", "ner_labels", "ner_label", "ner", "ne", "bio", "iob", "iob2", "bio_tags", "bio_tag"),
    *("tags", "tag", "labels", "label", "word_labels", "entity", "entity_type", "entity_tag", "iob_tag"),
)
SENTENCE = (
    *("sentence_id", "sent_id", "sentence_idx", "sentence_index", "sentence_no", "sentence_number", "sentence_num"),
    *("sentenceid", "sentence", "sent", "sid"),
)
DOCUMENT = ("document", "document_id", "doc_id", "doc_key", "docid", "doc")
SPANS = ("entities", "spans", "ents", "label", "labels", "annotations", "annotation", "ner", "mentions")
KNOWN = frozenset({*TEXT, *WORD, *TAG, *SENTENCE, *DOCUMENT, *SPANS, "id"})
_PHRASE_CHUNKS = frozenset({"NP", "VP", "PP"})
_PARTS_OF_SPEECH = frozenset({"NN", "NNP", "NNS", "VBD", "NOUN", "PROPN", "VERB"})
_NUMBERED = re.compile(r"[\w.:#\-]*\d[\w.:\-]*")
_MAX_BARE_TYPES = 200
_MIN_SAMPLE = 4


@functools.lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Returns `sentence_id` for ` Sentence ID`, and `sentence` for `Sentence #`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def among(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    """Returns the columns that have one of the names, in the names' order."""
    found = [column for column in columns if normalize_name(column) in names]
    return sorted(found, key=lambda column: names.index(normalize_name(column)))


def mostly_tags(values: Sequence[str]) -> bool:
    return 2 * sum(count for value, count in collections.Counter(values).items() if is_tag(value)) > len(values)


def _holds_tags(values: Sequence[str]) -> bool:
    counts = collections.Counter(values)
    names = counts.keys() - OUTSIDE
    is_common = 10 * sum(counts[tag] for tag in OUTSIDE) >= len(values) > 0
    # A word such as OTHER is a value of many columns, so it takes more to pass for O.
    if (outside := spelt_outside(values)) and (names := names - {outside}):
        is_common = 2 * counts[outside] >= len(values) or shows_prefixes(names)
    # Bare types are a few names, among which O is common.
    are_names = len(names) <= _MAX_BARE_TYPES and all(name[:1].isalpha() or name[:1] in ("[", "<") for name in names)
    return (is_common and are_names) or mostly_tags(values)


def _holds_chunks(values: Sequence[str]) -> bool:
    return any(value[2:].upper() in _PHRASE_CHUNKS for value in set(values))


def holds_syntax(values: Sequence[str]) -> bool:
    """Returns whether tags are phrase chunks, or parts of speech, which leave no word outside."""
    if _holds_chunks(values):
        return True
    has_outside = _holds_tags(values) or not (OUTSIDE | BLANKS).isdisjoint(values) or spelt_outside(values)
    return (
        not has_outside
        and not are_ids(values)
        and (len(set(values)) >= _MIN_SAMPLE or not _PARTS_OF_SPEECH.isdisjoint(values))
    )


def tag_columns(columns: Sequence[Sequence[str]]) -> list[int]:
    """Returns the columns that could hold entity tags."""
    candidates = [index for index in range(1, len(columns)) if _holds_tags(columns[index])]
    if not candidates and len(columns) == 2 and len(columns[0]) > 1 and mostly_tags(columns[0]):
        return [0]  # The tag comes first, as in the MIT movie and restaurant corpora.
    # CoNLL-2003 has a column of phrase chunks that looks just like tags.
    if len(columns) > 2:
        candidates = [index for index in candidates if not _holds_chunks(columns[index])]
    return [index for index in candidates if set(columns[index]) - OUTSIDE] or candidates[-1:]


def id_columns(columns: Sequence[Sequence[str]]) -> list[int]:
    """Returns the last column if it could hold the ids of tags: a few small numbers, of which one is common."""
    counts = collections.Counter(columns[-1])
    are_small = len(counts) <= _MAX_BARE_TYPES and all(value.isdecimal() and len(value) < 4 for value in counts)
    is_likely = are_small and 3 * max(counts.values()) >= counts.total() >= _MIN_SAMPLE
    return [len(columns) - 1] if is_likely and not all(map(identifies, columns[:-1])) else []


def repeats(values: Sequence[str]) -> bool:
    """Returns whether most rows repeat the row above, as the name of a sentence or document does."""
    return 2 * sum(above == value for above, value in itertools.pairwise(values)) > len(values) >= _MIN_SAMPLE


def identifies(values: Sequence[str]) -> bool:
    rows = values[1:]  # The first may be a header.
    return repeats(values) or sum(bool(_NUMBERED.fullmatch(value)) for value in rows) >= 0.9 * len(rows) > 0


def token_column(columns: Sequence[Sequence[str]], tag: int) -> int:
    """Returns the first column before the tags that is not row numbers, offsets or identifiers."""
    return next((index for index in range(tag) if not identifies(columns[index])), 0) if tag else 1
