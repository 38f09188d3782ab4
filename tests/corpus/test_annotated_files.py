"""CoNLL-U, bracketed columns, brat, PubTator and i2b2."""

import pytest

import jaxshift
from jaxshift import InputError
from tests.corpus.samples import EXPECTED, NAMES, PAIRS, TEXTS, UNLABELLED, content, entities


def by_word(row, top=""):
    return top + "".join("".join(row(n, w, t) + "\n" for n, (w, t) in enumerate(pairs, 1)) + "\n" for pairs in PAIRS)


def conllu(misc):
    return by_word(lambda n, word, tag: f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t{misc(tag)}", "# newdoc\n# text = a\tb\n")


NUMBERED = {"B-PER": "1:PER", "I-PER": "1", "B-LOC": "2:LOC", "B-ORG": "1:ORG", "O": "*"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (conllu(lambda tag: f"SpaceAfter=No|name={tag}"), EXPECTED),
        (conllu(lambda tag: "_" if tag == "O" else f"NE={tag.replace('-', '_')}"), EXPECTED),
        (conllu(lambda tag: tag).replace("\t", "  "), EXPECTED),
        (conllu(lambda tag: f"_\t{tag}"), EXPECTED),
        (conllu(lambda tag: "SpaceAfter=No"), UNLABELLED),
        (by_word(lambda n, word, tag: f"{tag}\t{word}", "# global.columns = CONLL:NER FORM\n"), EXPECTED),
        (by_word(lambda n, w, tag: f"{n}\t{w}\t{NUMBERED[tag]}", "# global.columns = ID FORM RONEC:CLASS\n"), EXPECTED),
    ],
)
def test_conllu(read_text, text, expected):
    assert (read_text(text).format, content(read_text(text))) == ("conllu", expected)


def test_conllu_has_each_word_once_and_finds_a_key_far_down(read_text):
    rows = [
        ("1-2", "du", "NER=B-ORG"),
        ("1", "de", "_"),
        ("2", "le", "_"),
        ("2.1", "est", "_"),
        ("3", "Nord", "NER=I-ORG"),
    ]
    text = "".join(f"{number}\t{word}" + "\t_" * 7 + f"\t{misc}\n" for number, word, misc in rows)
    corpus = read_text(("1\ta" + "\t_" * 8 + "\n\n") * 2600 + text)
    assert (entities(corpus), corpus[0].spans, len(corpus.notes)) == ([("de le Nord", "ORG")], (), 2)


def test_two_keys_of_tags_are_never_guessed_between(read_text):
    text = conllu(lambda tag: f"Outer={tag}|Inner=B-X")
    with pytest.raises(InputError, match="--tag_column"):
        read_text(text)
    assert content(read_text(text, tag_column="Outer")) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        by_word(lambda n, word, tag: f"{word}\t{tag}", "Export of March 2026\n"),
        by_word(lambda n, word, tag: f"{word} {tag}", "My corpus\n\n"),
        by_word(lambda n, word, tag: f"{word}\tX\t{tag}", "Export\t\t\n\t\t\nToken\tPOS\tNER\n"),
        by_word(lambda n, word, tag: f"{word} {tag.lower()}"),
        by_word(lambda n, word, tag: f"{word} {tag.replace('I-PER', 'I-Per')}"),
        by_word(lambda n, word, tag: f"{word}\t{'_' if tag == 'O' else tag}"),
        by_word(lambda n, word, tag: f"{word} ; {tag}"),
    ],
)
def test_columns_as_people_type_them(read_text, text):
    assert content(read_text(text)) == EXPECTED


def test_ids_in_columns_need_names(read_text):
    text = by_word(lambda n, word, tag: f"{word} {NAMES.index(tag)}")
    with pytest.raises(InputError, match="--tag_names"):
        read_text(text)
    assert content(read_text(text, tag_names=NAMES)) == EXPECTED


@pytest.mark.parametrize("first", ["Zoë\n", "New York\n", "Zoë\nQuill\n\n"])
def test_a_first_row_without_its_tag_is_no_title(read_text, first):
    with pytest.raises(InputError, match=":1: "):
        read_text(by_word(lambda n, word, tag: f"{word}\t{tag}", first))


def ontonotes(name="nw/demo/00/a"):
    marks = {"B-PER": "(PER*", "I-PER": "*)", "B-LOC": "(LOC)", "B-ORG": "(ORG)", "O": "*"}
    rows = by_word(
        lambda n, w, t: (
            f"{name}  0  {n - 1}  {'/.' if w == '.' else w}  NN  (NP*)  -  -  -  -  {marks[t]}  (ARG0*)  (7)"
        )
    )
    return f"#begin document ({name}); part 000\n{rows}#end document\n"


def test_ontonotes_by_genre_and_split(tmp_path):
    for split, genre in [("train", "nw"), ("development", "nw"), ("train", "bc"), ("train", "pt")]:
        (folder := tmp_path / f"ontonotes/v4/data/{split}/data/english/annotations/{genre}/demo/00").mkdir(parents=True)
        (folder / f"{split}.v4_gold_conll").write_text(ontonotes(f"{genre}/demo/00/{split}"))
        (folder / f"{split}.v4_gold_skel").write_text("no words")
    sizes = {part: len(jaxshift.read(f"corpus:ontonotes{part}", data_dir=tmp_path)) for part in ("", "/nw", "/train")}
    assert sizes == {"": 6, "/nw": 4, "/train": 4}
    assert content(jaxshift.read("corpus:ontonotes/nw/dev", data_dir=tmp_path)) == EXPECTED
    assert "No labels on 2 of the 8 sentences." in jaxshift.read(tmp_path).notes


def test_cerec_repeats_and_nests_its_mentions(read_text):
    rows = [("Our", "(D0* | (P1) | (P2)"), ("long", "-"), ("report", "D0*)"), ("Enron", "(O3)")]
    corpus = read_text("#begin document (a)\n" + "".join(f"{word}\tZoe Q\t{mark}\t-\n" for word, mark in rows))
    assert entities(corpus) == [("Our", "P"), ("Our long report", "D"), ("Enron", "O")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("  *)  (A", "  *  (A", ":2: opens"), ("(PER*", "*", ":3: .* not open"), ("(LOC)", "LOC", ":6: 'LOC'")],
)
def test_bad_brackets(read_text, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text(ontonotes().replace(old, new))


ANN = "T1\tPER 0 9\tZoë Quill\nT2\tLOC 18 22\tOslo\t\nT3\tORG 32 34\tNA\nT4\tMove 10 14\tflew\nE1\tMove:T4 Who:T1\n"


@pytest.mark.parametrize(
    ("line_end", "ann"),
    [("\n", ANN), ("\r\n", ANN), ("\r\n", ANN.replace("32 34", "33 35")), ("\n", ANN.replace("0 9", "0 3;4 9"))],
)
def test_brat_pairs_are_read_once_whatever_their_line_ends(tmp_path, line_end, ann):
    (tmp_path / "a.txt").write_bytes(line_end.join(TEXTS).encode())
    (tmp_path / "a.ann").write_text(ann)
    (tmp_path / "annotation.conf").write_text("[entities]")
    for argument in (tmp_path, tmp_path / "a.txt", tmp_path / "a.ann", f"{tmp_path}/*.ann"):
        assert content(jaxshift.read(argument)) == EXPECTED
    assert any("1 event trigger" in note for note in jaxshift.read(tmp_path).notes)


def test_brat_that_does_not_fit_its_text(tmp_path):
    (tmp_path / "a.ann").write_text(ANN)
    with pytest.raises(InputError, match="needs both"):
        jaxshift.read(tmp_path)
    (tmp_path / "a.txt").write_text("\n".join(TEXTS).replace("flew", "travelled"))
    with pytest.raises(InputError, match=r"a\.ann:2: .* is given as 'Oslo'"):
        jaxshift.read(tmp_path)


I2B2 = """<ROOT>\n<RECORD ID="7">\n<TEXT>\n<PHI TYPE="PER">Zo&#235; Quill</PHI> flew to <PHI TYPE="LOC">Oslo</PHI> .
Fans of <PHI TYPE="ORG">NA</PHI> , cheered .\n</TEXT>\n</RECORD>\n</ROOT>\n"""


@pytest.mark.parametrize(("spaces", "start"), [("", 11), ("  ", 11), ("  ", 13)])
def test_pubtators_offsets_may_count_spaces_after_the_title_or_not(read_text, spaces, start):
    corpus = read_text(f"7|t|Mara left.{spaces}\n7|a|Oslo froze.\n7\t{start}\t{start + 4}\tOslo\tLOC\n")
    assert [own.name(span) for own in corpus for span in own.spans] == ["Oslo"]


def test_i2b2_is_read_past_a_mismatched_tag(read_text):
    assert (content(read_text(I2B2)), read_text(I2B2)[0].document) == (EXPECTED, "7")
    broken = read_text(I2B2.replace("Oslo</PHI> .", "Oslo\n</PHI></PHI>").replace("NA</PHI>", "NA & R&para"))
    assert entities(broken)[1:] == [("Oslo", "LOC"), ("NA & R&para , cheered .", "ORG")]
    assert [note[:9] for note in broken.notes[:2]] == ["Ignored 1", "Ended 1 e"]


@pytest.mark.parametrize(
    ("text", "message"),
    [('<!DOCTYPE ROOT [<!ENTITY a "aaaa">]>\n' + I2B2, "never expanded"), (I2B2[:-30], ":3: ends inside")],
)
def test_bad_i2b2(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)
