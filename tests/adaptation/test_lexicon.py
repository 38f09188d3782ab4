import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxshift
from jaxshift import Corpus, InputError, Span
from jaxshift.adaptation.distant import DistantOptions, given_labels
from jaxshift.adaptation.lexicon import Lexicon

TOKENS = ["Zoë", "Quill", "left", "Oslo", "for", "Bath", ",", "Maine"]
FOUND = (Span(0, 2, "PER"), Span(3, 4, "LOC"), Span(5, 8, "LOC"))


def lexicon(given, **options):
    return Lexicon(given, **{"label_map": None, "ignore_case": False} | options)


WORDS = st.lists(st.sampled_from(["a", "b", "ab", "ba"]), min_size=1, max_size=3).map(tuple)


@given(st.dictionaries(WORDS, st.sampled_from("XY"), min_size=1), st.lists(WORDS, max_size=6))
def test_matches_are_those_of_trying_every_length_at_every_place(names, phrases):
    tokens, expected, start = [word for phrase in phrases for word in phrase], [], 0
    while start < len(tokens):
        end = max((end for end in range(start + 1, len(tokens) + 1) if tuple(tokens[start:end]) in names), default=None)
        expected += [Span(start, end, names[tuple(tokens[start:end])])] if end else []
        start = end or start + 1
    lists = {label: [" ".join(name) for name, own in names.items() if own == label] for label in "XY"}
    assert lexicon(lists).find(tokens) == tuple(expected)


@pytest.mark.parametrize(
    "content",
    [
        "Zoë Quill\tPER\nOslo\tLOC\nBath, Maine\tLOC\n".encode(),
        "PER\tZoë Quill\n\nLOC \t Oslo\t\nLOC\tBath, Maine".encode("utf-16"),
        'name,type\r\nZoë Quill,PER\r\nOslo, LOC\r\n,\r\n"Bath, Maine",LOC\r\n'.encode("utf-8-sig"),
        "Our names;\nLabel;Text\nPER;Zoë Quill\nLOC;Oslo\nLOC;Bath, Maine\n".encode("cp1252"),
        gzip.compress("# From the atlas\nZoe\u0308  Quill|PER\nOslo|LOC\nBath, Maine|LOC\n".encode(), mtime=0),
    ],
)
def test_a_table_reads_however_it_was_saved(tmp_path, content):
    (tmp_path / "names.csv").write_bytes(content)
    found = lexicon(tmp_path / "names.csv")
    assert (found.find(TOKENS), found.num_names) == (FOUND, 3)


def test_a_tables_names_keep_their_own_quotes_and_lose_gates_features(tmp_path):
    (tmp_path / "names.tsv").write_text('"Big" Quill\tPER\nOslo:ISO2=NO\tLOC\nBath\tLOC\n')
    assert lexicon(tmp_path / "names.tsv").find(['"', "Big", '"', "Quill", "Oslo"]) == (
        Span(0, 4, "PER"),
        Span(4, 5, "LOC"),
    )


def test_a_sentence_without_distant_labels_is_not_taken_for_one_without_entities():
    target = Corpus([jaxshift.Sentence(["Oslo"], [Span(0, 1, "LOC")]), jaxshift.Sentence(["Bath"])])
    assert labels(None, target, are_its_own=True).corpus[1].spans is None


def test_a_folder_has_a_list_or_a_subfolder_for_each_type(tmp_path):
    (tmp_path / "LOC").mkdir()
    files = {
        "PER.txt": "Zoë Quill\r\n\r\nZoë\r\n",
        "LOC/a.lst": "Oslo:ISO2=NO\n",
        "LOC/b.lst": "Bath, Maine",
        "LICENSE": "left",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    assert lexicon(tmp_path).find(TOKENS) == FOUND


def test_a_name_matches_however_the_corpus_parts_its_punctuation():
    names = lexicon({"ORG": ["Macy's"]})
    assert [names.find(tokens) for tokens in (["Macy's"], ["Macy", "’s"], ["macy's"])] == [
        (Span(0, 1, "ORG"),),
        (Span(0, 2, "ORG"),),
        (),
    ]
    assert lexicon({"ORG": ["Macy's"]}, ignore_case=True).find(["MACY'S"])


def labels(names, target=None, **options):
    target = Corpus.from_tags([TOKENS], [["O"] * 8], name="new") if target is None else target
    settings = {"are_its_own": False, "label_map": None, "options": DistantOptions()} | options
    return given_labels(target, ["person", "location"], lexicon=names, **settings)


def test_names_under_two_types_are_dropped_and_counted():
    found = labels({"PER": ["Zoë", "Bath"], "LOC": ["Bath", "Oslo", "Maine"], "place": ["Oslo"], "ship": [", Maine"]})
    assert found.corpus[0].spans == (Span(0, 1, "person"), Span(3, 4, "location"))
    assert (found.figures["num_ambiguous"], found.figures["num_of_other_types"]) == (1, 1)
    assert found.warnings == ["Dropped 1 name that the lexicon lists under two types."]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ({"PER": ["Nobody"]}, {}, "matches nothing of the source's types in new"),
        ({"gene": ["Oslo"]}, {}, r"none of the source's types \(person, location\), only gene.*--label_map"),
        ({"PER": []}, {}, "holds no names"),
        ({"PER": "Zoë"}, {}, "names by type"),
        ("no/such/place", {}, "no such lexicon"),
        ({"PER": ["Zoë"]}, {"target": Corpus([])}, "holds no sentences"),
        ({"PER": ["Zoë"]}, {"are_its_own": True}, "Give only one"),
        (None, {"are_its_own": True}, "none of the source's types"),
        (None, {"are_its_own": True, "target": Corpus.from_texts(["Hi."])}, "has no labels"),
    ],
)
def test_useless_distant_labels_are_refused(names, options, message):
    with pytest.raises(InputError, match=message):
        labels(names, **options)


@pytest.mark.parametrize(
    ("content", "line"), [("Oslo\nBath\n", 1), ("Oslo,LOC\nBath, Maine,LOC\n", 2), ("Oslo,LOC\nBath\n", 2)]
)
def test_a_bad_row_is_named(tmp_path, content, line):
    (tmp_path / "names.csv").write_text(content)
    with pytest.raises(InputError, match=f"names.csv:{line}: expected a name and its type"):
        lexicon(tmp_path / "names.csv")


@pytest.mark.slow
def test_gates_lists_find_what_is_known_of_them(data_dir):
    gold, names = jaxshift.read("corpus:conll2003/test", data_dir=data_dir), lexicon(data_dir / "lexicon")
    scores = jaxshift.evaluate(target=gold, predictions=names.label(gold), types=["PER", "LOC", "ORG"], num_resamples=1)
    assert (names.num_ambiguous, scores.precision, scores.recall) == pytest.approx((93, 0.51, 0.30), abs=0.01)
