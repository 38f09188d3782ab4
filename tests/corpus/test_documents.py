import csv
import json
import re

import hypothesis
import hypothesis.strategies as st
import pytest

import jaxshift
from jaxshift import Corpus, InputError, TextPredictor
from jaxshift.corpus import entity_tables

NAMES = re.compile("Mara Quill|Oslo")
TEXTS = [
    "Hello there.  Mara Quill left.\nShe is in Oslo 🙂 now. Oslo is cold.",
    "",
    "=SUM(A1) said Mara Quill.",
    "Oslo.",
    "Oslo.",
    "  @desk No name here",
]


def names(texts):
    return [[(*match.span(), "NAME") for match in NAMES.finditer(text)] for text in texts]


TAGGER = TextPredictor(names, cache=False)


@pytest.fixture
def tickets(tmp_path):
    with (tmp_path / "tickets.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "amount", "text"], *([7, -n, text] for n, text in enumerate(TEXTS, 1))])
    return tmp_path / "tickets.csv"


def offsets(spans):
    return [(span["char_start"], span["char_end"], "NAME") for span in spans]


def rows_of(path):
    if path.suffix == ".parquet":
        return pytest.importorskip("pyarrow.parquet").read_table(path).to_pylist()
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [row | {"spans": json.loads(row["spans"])} for row in csv.DictReader(file)]
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_each_input_row_gives_a_row_whose_offsets_count_in_its_own_text(ending, tickets, tmp_path, monkeypatch):
    if ending == "parquet":
        pytest.importorskip("pyarrow")
    monkeypatch.setattr(entity_tables, "_ROWS_AT_ONCE", 2)
    summary = jaxshift.tag(TAGGER, tickets, output := tmp_path / f"tagged.{ending}", per="document")
    rows = rows_of(output)
    assert [row["text"].removeprefix("'") for row in rows] == TEXTS
    assert [offsets(row["spans"]) for row in rows] == names(row["text"] for row in rows)
    assert all(row["text"][s["char_start"] : s["char_end"]] == s["text"] for row in rows for s in row["spans"])
    assert [row.get("meta", row)["amount"] for row in rows] == [str(-n) for n in range(1, 7)]
    escaped = [row["text"] for row in rows if row["text"].startswith("'")]
    assert (len(escaped), any("apostrophe" in note for note in summary.notes)) == (
        2 * (ending == "csv"),
        ending == "csv",
    )
    assert jaxshift.read(output).entities == summary.entities == {"NAME": 6}


def test_sentence_rows_say_where_they_start(tickets, tmp_path, tiny_tagger):
    for number, model in enumerate((TAGGER, tiny_tagger)):
        jaxshift.tag(model, tickets, output := tmp_path / f"{number}.jsonl")
        rows = rows_of(output)
        assert max(row["char_start"] for row in rows) > 40
        assert all(TEXTS[-1 - int(row["meta"]["amount"])][row["char_start"] :].startswith(row["text"]) for row in rows)


def test_a_transformer_finds_the_same_entities_by_document_as_by_sentence(tickets, tiny_tagger):
    by_sentence, by_document = (jaxshift.tag(tiny_tagger, tickets, per=per) for per in ("sentence", "document"))
    shifted = [(own.char_start + span.char_start, span.text) for own in by_sentence for span in own.spans]
    assert [(span.char_start, span.text) for own in by_document for span in own.spans] == shifted != []


PIECES = st.sampled_from(["Mara Quill", "Oslo", "left", ".", "It rained.", "\n", "\r\n", "  ", "é", "🙂", "(", "!"])


@hypothesis.given(st.lists(st.lists(PIECES, max_size=12).map(" ".join), max_size=4))
def test_a_called_tagger_gives_offsets_in_the_text_that_it_was_given(texts):
    found = TAGGER(texts)
    assert [[(span.char_start, span.char_end, span.label) for span in spans] for spans in found] == names(texts)
    assert all(TAGGER(text) == spans for text, spans in zip(texts, found, strict=True))


def test_documents_of_tokens_are_joined_by_spaces():
    corpus = Corpus.from_tags([["In", "Oslo"], ["Mara", "Quill"], ["Oslo"]], [["O"] * 2] * 2 + [["O"]], documents="aab")
    first, second = jaxshift.tag(TAGGER, corpus, per="document")
    assert (first.text, [span.char_start for span in first.spans], second.text) == (
        "In Oslo Mara Quill",
        [3, 8],
        "Oslo",
    )


def test_a_frames_index_survives_tagging():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"text": [*TEXTS, None, "In Oslo."]}, index=list("abcdefgh"))
    tagged = jaxshift.tag(TAGGER, frame)
    assert tagged.to_pandas().index.tolist() == list("aaaacdefh")
    assert tagged.to_pandas("document").text.to_dict() == frame.text.drop(["b", "g"]).to_dict()
    found = tagged.to_pandas("entity").join(frame.text.rename("whole"))
    assert [row.whole[row.char_start : row.char_end] for row in found.itertuples()] == found.text.tolist()
    assert found.index.tolist() == list("aaacdeh")
    with pytest.raises(InputError, match="document"):
        tagged.to_pandas("documents")


def test_results_give_their_main_table():
    pytest.importorskip("pandas")
    gold = jaxshift.read([{"text": TEXTS[0], "label": [[14, 24, "NAME"]]}])
    scores = jaxshift.evaluate(TAGGER, gold).to_pandas()
    assert (scores.index.tolist(), scores.loc["all", "precision"]) == (["NAME", "all"], pytest.approx(1 / 3))
    assert jaxshift.evaluate([TAGGER, TAGGER], gold).to_pandas().index.nlevels == 2
    shift = jaxshift.compare("demo:news", "demo:posts", tests=["words"], num_resamples=19)
    assert shift.to_pandas().distance.to_dict() == {"words": shift.tests["words"].distance}


def test_a_repeated_flag_or_a_list_joins_corpora(cli, tmp_path):
    first, second = tmp_path / "a,b.txt", tmp_path / "c.conll"
    first.write_text("One here. Two here.\n")
    second.write_text("Oslo B-LOC\nwaits O\n")

    def size(*flags):
        return json.loads(cli("inspect", *flags, "--json")[1])["num_sentences"]

    assert size(f"--input={first}", "--input", second) == len(jaxshift.read([first, second])) == 3
    assert size(f"--input={second},demo:news") == 1 + len(jaxshift.read("demo:news"))
    assert size(f"--input={first}", f"--input={second}", f"--format={first}=lines") == 2
    (tmp_path / "flags").write_text(f"--input={first}\n")
    assert size(f"--flagfile={tmp_path / 'flags'}", f"--input={second}") == 1
    assert "more than once" in cli("inspect", f"--input={second},{tmp_path}/./c.conll")[2]
