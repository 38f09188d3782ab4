import csv
import datetime
import io
import json
import zipfile

import openpyxl
import pytest

import jaxshift
from jaxshift import InputError
from tests.corpus.samples import (
    EXPECTED,
    IDS,
    NAMES,
    OFFSETS,
    PAIRS,
    TAGS,
    TEXTS,
    TOKENS,
    UNLABELLED,
    WORD_ROWS,
    content,
    table,
)

HEADER = ["Sentence #", "Word", "Tag"]
TITLE = [["Export of March"], []]


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


SAVED_AS = {
    "commas": delimited,
    "semicolons, Windows-1252": lambda rows: delimited(rows, delimiter=";").encode("cp1252"),
    "tabs, UTF-16": lambda rows: delimited(rows, delimiter="\t").encode("utf-16"),
    "bars": lambda rows: delimited(rows, delimiter="|"),
    "all quoted, with a BOM": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "Excel's hint": lambda rows: "sep=;\n" + delimited(rows, delimiter=";"),
    "spaces after semicolons": lambda rows: delimited(rows, delimiter=";").replace(";", "; "),
    "trailing delimiters": lambda rows: delimited([[*row, ""] for row in rows]),
    "a workbook": lambda rows: workbook(data=rows),
}
GAPPED = [*PAIRS[0], ["", ""], *PAIRS[1]]
TABLES = {
    "words": ([HEADER, *WORD_ROWS], EXPECTED),
    "words, with a title and empty rows": (
        [*TITLE, HEADER, *WORD_ROWS[:2], [], *WORD_ROWS[2:], ["", "", ""]],
        EXPECTED,
    ),
    "words, no header": (WORD_ROWS, EXPECTED),
    "words, a header in German": ([["Satz", "Wort", "Etikett"], *WORD_ROWS], EXPECTED),
    "words, the id on the first row": (
        [HEADER, *([n if i % 6 == 0 else "", w, t] for i, (n, w, t) in enumerate(WORD_ROWS))],
        EXPECTED,
    ),
    "words, in another order": ([HEADER[::-1], *(row[::-1] for row in WORD_ROWS)], EXPECTED),
    "words, O left empty": ([HEADER, *([n, w, "" if t == "O" else t] for n, w, t in WORD_ROWS)], EXPECTED),
    "words, numbered": (
        [["n", "token", "ner"], *([i % 6 + 1, w, t] for i, (_, w, t) in enumerate(WORD_ROWS))],
        EXPECTED,
    ),
    "words, the header repeated": ([HEADER, *WORD_ROWS[:6], HEADER, *WORD_ROWS[6:]], EXPECTED),
    "words, separated by empty rows": ([["word", "tag"], *GAPPED], EXPECTED),
    "words, separated by empty rows, no header": (GAPPED, EXPECTED),
    "words, with pandas' index": ([["", "word", "tag"], *([n, *row] for n, row in enumerate(GAPPED))], EXPECTED),
    "words, no tags": ([row[:2] for row in [HEADER, *WORD_ROWS]], UNLABELLED),
    "texts": ([["id", "Text", "label"], [1, TEXTS[0], "O"], [2, TEXTS[1], "good"]], UNLABELLED),
    "texts, with a title": ([*TITLE, ["Nr", "Beschwerde"], [1, TEXTS[0]], [], [2, TEXTS[1]]], UNLABELLED),
    "texts, no header": ([[7, TEXTS[0]], [8, TEXTS[1]]], UNLABELLED),
    "texts, with word counts": ([["words", "sentence", "label"], [5, TEXTS[0], 1], [4, TEXTS[1], 0]], UNLABELLED),
    "lists, as pandas writes them": (
        [["", "tokens", "ner_tags"], *zip(range(2), map(str, TOKENS), map(str, TAGS), strict=True)],
        EXPECTED,
    ),
    "lists, as NumPy prints them": (
        [
            ["tokens", "tags"],
            *([f"[{' '.join(map(repr, part))}]" for part in row] for row in zip(TOKENS, TAGS, strict=True)),
        ],
        EXPECTED,
    ),
    "offsets": ([["text", "entities"], *zip(TEXTS, map(json.dumps, OFFSETS), strict=True)], EXPECTED),
    "tags in a string": ([["text", "labels"], *zip(map(" ".join, TOKENS), map(" ".join, TAGS), strict=True)], EXPECTED),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_alike_however_it_is_saved(read_text, name):
    rows, expected = TABLES[name]
    for way, save in SAVED_AS.items():
        for filename in ("data.csv", "data") if way != "a workbook" else ("data",):
            try:
                assert content(read_text(save(rows), filename)) == expected, (way, filename)
            except InputError as error:
                pytest.fail(f"{way}: {error}")


def test_other_columns_travel_in_meta_and_a_row_is_a_document(read_text):
    rows = [
        ["ticket", "opened", "body"],
        ["t7", datetime.date(2026, 3, 1), "=) Hi there. It is late."],
        ["t7", 3.0, "Yes"],
    ]
    corpus = read_text(workbook(data=rows))
    assert [(sentence.document, sentence.meta["opened"]) for sentence in corpus] == [("1", "2026-03-01")] * 2 + [
        ("2", 3)
    ]
    assert corpus[0].tokens[0] == "=)"
    assert {sentence.document for sentence in read_text(workbook(data=rows), id_column="Ticket")} == {"t7"}


def test_one_column_keeps_its_commas_and_quotes(read_text):
    assert content(read_text("text\n" + "\n".join(TEXTS), "a.csv")) == UNLABELLED
    assert content(read_text(delimited([["review"], *zip(TEXTS)]), "a.csv")) == UNLABELLED
    assert read_text("Hello there, my friend\nWell, this is it\n", "a.csv")[0].text == "Hello there, my friend"
    assert read_text('text\n"Hi," she said.\n', "a.csv")[0].text == '"Hi," she said.'


def test_with_tabs_a_lone_quotation_mark_is_a_word(read_text):
    corpus = read_text('sentence\tword\ttag\n1\t"\tO\n1\tOslo\tB-LOC\n1\t"\tO\n2\tYes\tO\n')
    assert content(corpus) == ([['"', "Oslo", '"'], ["Yes"]], [("Oslo", "LOC")])


def test_a_long_text_and_one_of_several_lines(read_text):
    corpus = read_text(delimited([["id", "text"], [1, "Dear all\nit is late"], [2, "It is very late. " * 9000]]))
    assert (len(corpus), corpus[2].line) == (9002, 4)


@pytest.mark.parametrize(
    ("rows", "message", "flags", "expected"),
    [
        (
            [["question", "answer"], *zip(TEXTS, TEXTS[::-1], strict=True)],
            "--text_column",
            {"text_column": 1},
            UNLABELLED,
        ),
        (
            [[*HEADER[:2], "gold", "guess"], *([*row, "B-X"] for row in WORD_ROWS)],
            "--tag_column",
            {"tag_column": "gold"},
            EXPECTED,
        ),
        ([HEADER, *([n, w, NAMES.index(t)] for n, w, t in WORD_ROWS)], "--tag_names", {"tag_names": NAMES}, EXPECTED),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(read_text, rows, message, flags, expected):
    for text in (delimited(rows), delimited(rows, delimiter="\t")):
        with pytest.raises(InputError, match=message):
            read_text(text, "data.csv")
        assert content(read_text(text, "data.csv", **flags)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text\n1,Fine\n2,Hello, world\n", r":3: expected 2 cells but found 3"),
        ('id,text\n1,"Never closed\n2,Fine\n', r":2: has a quoted cell"),
        ('s,word,tag\n1,",O\n1,Oslo,B-LOC\n1,",O\n1,a,O\n', r":2: has a word that runs over"),
        ("sentence,word,tag\n1,a,O\n1,b,\n1,c,B-X\n", r":3: '' is not a tag"),
        ("word,tag\n" + "a,O\nb,B-X\n" * 200, "empty row after each"),
        (delimited([HEADER, *([n % 3, "word", "O"] for n in range(30))]), "do not stand together"),
        ("text,start,end,label\nMara left for good,0,4,PER\n", "an entity a row"),
        ("word,tag\nFans,NNS\nleft,VBD\nOslo,NNP\n.,.\n", "never has O"),
        pytest.param("a," * 30_000 + "\n" + "a," * 30_000, ":1: has over 20,000 columns", id="wide"),
    ],
)
def test_a_bad_table_gets_its_line_and_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, "data.csv")


def test_the_sheet_is_found_or_named(read_text):
    rows = [HEADER, *WORD_ROWS]
    assert content(read_text(workbook(About=[["Made in March by hand"]], Data=rows))) == EXPECTED
    with pytest.raises(InputError, match=r"'Train', 'Test'.*--sheet"):
        read_text(workbook(Train=rows[:3], Test=rows))
    assert content(read_text(workbook(Train=rows[:3], Test=rows), sheet="test")) == EXPECTED


def test_a_document_is_no_workbook(read_text):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    with pytest.raises(InputError, match="is a document"):
        read_text(data.getvalue())


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (TEXTS, UNLABELLED),
        (tuple(TOKENS), UNLABELLED),
        (PAIRS, EXPECTED),
        (list(zip(TOKENS, TAGS, strict=True)), EXPECTED),
        (
            [(text, {"entities": [*map(tuple, char_spans)]}) for text, char_spans in zip(TEXTS, OFFSETS, strict=True)],
            EXPECTED,
        ),
        ({"tokens": TOKENS, "ner_tags": TAGS}, EXPECTED),
        (table(text=TEXTS, label=OFFSETS), EXPECTED),
    ],
)
def test_lists(data, expected):
    assert content(jaxshift.read(data)) == expected
    assert jaxshift.inspect(data).num_tokens == 12


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (7, "not a corpus"),
        ([], "no sentences"),
        ([__file__, "Mara left."], "holds paths"),
        (["a", 7], "row 2"),
        (["\ud83c"], "surrogate"),
    ],
)
def test_bad_data_in_memory(data, message):
    with pytest.raises(InputError, match=message):
        jaxshift.read(data)


def test_frames(tmp_path):
    pandas = pytest.importorskip("pandas")
    texts = pandas.DataFrame(
        {"id": [4, 5, 6], "text": [*TEXTS, None], "at": pandas.to_datetime(["2026-03-01", None, None])}
    )
    corpus = jaxshift.read(texts.set_index("id"))
    assert (content(corpus), corpus.notes) == (UNLABELLED, ("Left out 1 row without text.",))
    assert [sentence.meta for sentence in corpus] == [{"id": 4, "at": "2026-03-01"}, {"id": 5, "at": None}]
    assert content(jaxshift.read(texts["text"])) == UNLABELLED
    assert content(jaxshift.read(pandas.DataFrame(WORD_ROWS, columns=["sentence_id", "words", "labels"]))) == EXPECTED


@pytest.mark.slow
def test_hugging_face_datasets_in_memory_and_in_every_file_that_they_write(tmp_path):
    datasets = pytest.importorskip("datasets")
    features = {"tokens": [datasets.Value("string")], "ner_tags": datasets.Sequence(datasets.ClassLabel(names=NAMES))}
    dataset = datasets.Dataset.from_dict({"tokens": TOKENS, "ner_tags": IDS}, datasets.Features(features))
    dataset.to_parquet(tmp_path / "rows.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    for data in (dataset, dataset.with_format("numpy"), dataset.to_iterable_dataset(), *tmp_path.iterdir()):
        assert content(jaxshift.read(data)) == EXPECTED
    dataset.to_csv(tmp_path / "rows.csv")
    dataset.to_json(tmp_path / "rows.json")
    for data in (tmp_path / "rows.csv", tmp_path / "rows.json", dataset.to_pandas()):
        assert content(jaxshift.read(data, tag_names=NAMES)) == EXPECTED
    with pytest.raises(InputError, match="has the splits 'train'"):
        jaxshift.read(datasets.DatasetDict(train=dataset))
    jaxshift.convert(dataset, tmp_path / "ours.jsonl", to="hf")
    loaded = datasets.Dataset.from_json(str(tmp_path / "ours.jsonl"), cache_dir=str(tmp_path / "cache"))
    assert loaded.to_dict() == {"tokens": TOKENS, "ner_tags": TAGS}
