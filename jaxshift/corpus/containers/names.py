"""The names that people and tools give to columns, most telling first."""

import functools
import re
from collections.abc import Iterable, Sequence

TEXT = (
    *("text", "sentence", "content", "body", "message", "tweet", "review", "comment", "description", "abstract"),
    *("paragraph", "utterance", "post", "note", "document", "texts", "sentences", "full_text", "raw_text", "data"),
)
WORD = ("tokens", "words", "token", "word", "form", "str_words")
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


@functools.lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Returns `sentence_id` for ` Sentence ID`, and `sentence` for `Sentence #`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def among(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    """Returns the columns that have one of the names, in the names' order."""
    found = [column for column in columns if plain_name(column) in names]
    return sorted(found, key=lambda column: names.index(plain_name(column)))
