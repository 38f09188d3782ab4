import gzip
import os
import re
import threading

import pytest

import jaxshift
from jaxshift import InputError
from tests.corpus.samples import INPUTS, entities

CLEAN = "Zoë\tB-PER\nQuill\tI-PER\nflew\tO\nto\tO\nOslo\tB-LOC\n\n#\tO\nFans\tO\ncheered\tO\n"

SAVED_AS = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace("\t", " "),
    "aligned": CLEAN.replace("\t", "     "),
    "aligned with tabs": CLEAN.replace("\t", "\t\t"),
    "one row with spaces": CLEAN.replace("flew\t", "flew "),
    "stray spaces": CLEAN.replace("\t", " \t ").replace("\n", " \n"),
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "blank lines around": f"\n\n{CLEAN}\n\n\n",
    "a double gap": CLEAN.replace("\n\n", "\n\n\n"),
    "no last line end": CLEAN.rstrip(),
    "lower-case prefixes": CLEAN.replace("\tB-", "\tb-").replace("\tI-", "\ti-").replace("\tO\n", "\to\n"),
    "header": f"Word\tNER tag\n{CLEAN}",
    "comments": f"# exported on Monday\n# id = 1\n{CLEAN}",
    "tag first": re.sub(r"(.+)\t(.+)", r"\2 \1", CLEAN),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "suffixes": re.sub(r"([BI])-(\w+)", r"\2-\1", CLEAN),
    "ids and offsets": re.sub(r"(?m)^(?=.)", lambda place: f"mail\ts{place.start() // 48}\t{place.start()}\t", CLEAN),
    "joined files": CLEAN.replace("\n\n", "\n\n\ufeff"),
    "numbered": "".join(f"{n % 6 + 1}\t{line}\n" if line else "\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read_text, variant):
    assert read_text(SAVED_AS[variant]) == read_text(CLEAN)


def test_a_file_longer_than_the_sample_and_the_chunks(read_text):
    corpus = read_text("plain\tO\n\n" * 9000 + "\n".join([CLEAN] * 9000))
    assert (len(corpus), corpus.entities) == (27000, {"PER": 9000, "LOC": 9000})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="This system has no named pipes.")
def test_a_pipe(tmp_path, read_text):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert jaxshift.read(pipe) == read_text(CLEAN)


def test_a_guessed_encoding_is_noted_and_a_named_one_obeyed(read_text):
    assert "Windows-1252" in read_text(CLEAN.encode("cp1252")).notes[0]
    assert read_text("Омск\tB-LOC\n".encode("cp1251"), encoding="cp1251")[0].tokens == ("Омск",)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_far_into_the_file(read_text, encoding):
    assert read_text(("plain\tO\n" * 30 + "\n").encode() * 1000 + CLEAN.encode(encoding))[-2].tokens[0] == "Zoë"


@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_joined_files_may_mix_utf_8_and_windows_1252(read_text, encodings):
    assert read_text(b"\n".join(map(CLEAN.encode, encodings))) == read_text(f"{CLEAN}\n{CLEAN}")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_another_script_without_a_byte_order_mark(read_text, encoding):
    assert len(read_text(("id\n" + "日本語のテキストです。" * 200).encode(encoding), format="lines")) == 2
    assert read_text("Омск\tB-LOC\nрастёт\tO\n".encode(encoding))[0].tokens == ("Омск", "растёт")


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        ("a O\n\nb O\n", [None, None]),
        ("-DOCSTART- O\n\na O\n\nb O\n\n-DOCSTART- O\n\nc O\n", ["1", "1", "2"]),
        ("a O\n\n-DOCSTART- O\n\nb O\n\n-DOCSTART- O\n", ["1", "2"]),
        ("# newdoc id = x\na O\n\n# newdoc\nb O\n", ["1", "2"]),
        ("a O\n\nb O\n\n\nc O\n\nd O\n\n\ne O\n", ["1", "1", "2", "2", "3"]),
        ("a O\n\n\nb O\n\n\nc O\n", [None] * 3),
    ],
)
def test_document_markers(read_text, text, documents):
    assert [sentence.document for sentence in read_text(text)] == documents


def test_bare_types(read_text):
    assert entities(read_text("Old\tperson\nmen\tperson\nsend\tO\nit\te-mail\n")) == [
        ("Old men", "person"),
        ("it", "e-mail"),
    ]


def test_tags_without_a_type_and_with_a_middle(read_text):
    assert entities(read_text("a B\nb I\nc B\nd O\n")) == [("a b", "ENTITY"), ("c", "ENTITY")]
    assert entities(read_text("北 B-LOC\n京 M-LOC\n市 E-LOC\n")) == [("北 京 市", "LOC")]


def test_a_hashtag_is_no_document_marker_and_a_comment_no_bare_type(read_text):
    assert read_text("see O\n#newdoc O\n")[0].tokens == ("see", "#newdoc")
    assert read_text("# sentence\nmen\tperson\nleft\tO\n")[0].tokens == ("men", "left")


def test_the_columns_that_were_taken_are_noted_and_can_be_named(read_text):
    assert read_text("Fans fan O\n", format="conll").notes == ("Took tokens from column 1 and tags from column 3.",)
    assert read_text("Fans fan O\n", format="conll", token_column=2)[0].tokens == ("fan",)


@pytest.mark.parametrize("options", [{"format": "text"}, {"tag_column": 2}])
def test_a_flag_that_contradicts_the_file_is_obeyed_with_a_warning(read_text, caplog, options):
    assert read_text("Fans NNS O\nOslo NNP B-LOC\n", **options).entities != {"LOC": 1}
    assert ["was obeyed" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    "text", ["Fans,O\nOslo,B-LOC\n", "1 Fans\n2 cheered\n", "Fans NNS B-NP\nleft VBD B-VP\n. . O\n"]
)
def test_a_file_named_conll_is_never_read_as_something_else(read_text, text):
    with pytest.raises(InputError, match=r"punctuation|no column looks like entity tags"):
        read_text(text, "data.conll")


def test_an_empty_token_is_still_a_token(read_text):
    assert read_text("a\tO\n\tO\n \tO\nb\tO\n")[0].tokens == ("a", "", "", "b")


def test_tokens_alone_are_an_unlabelled_corpus(read_text):
    corpus = read_text("Fans\ncheered\n.\n\nNice\n!\n")
    assert ([sentence.tokens for sentence in corpus], corpus.entities) == (
        [("Fans", "cheered", "."), ("Nice", "!")],
        None,
    )


def test_two_tag_columns_are_never_guessed_between(read_text):
    text = "Oslo B-ORG B-LOC\nUnited I-ORG O\n"
    with pytest.raises(InputError, match=r"columns 2 and 3 .* --tag_column"):
        read_text(text)
    assert entities(read_text(text, tag_column=3)) == [("Oslo", "LOC")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((INPUTS / "missing_tag.conll").read_bytes(), r"data.txt:3: expected 2 columns but found 1 in 'to'"),
        (CLEAN.replace("flew\tO", "flew\tO\tO"), r"data.txt:3: expected 2 columns but found 3"),
        (CLEAN.replace("B-LOC", "LOC"), r"data.txt:5: 'LOC' is not a tag"),
        (CLEAN.replace("to\tO", "to\t0"), r"data.txt:4: '0' is not a tag"),
        (CLEAN.replace("B-LOC", "B-"), r"data.txt:5: 'B-' is not a tag"),
        ("Zoë B-PER\nflew\nto\n", r"data.txt:2: expected 2 columns"),
        ("B-PER\nI-PER\nO\n\nO\nO\n", "tags but no tokens"),
        ("word O\n" * 400, "no blank lines"),
        ("".join(f"s{n // 5} w{'ab'[n % 2]} O\n" for n in range(20)), "no blank lines"),
        ("", "holds no sentences"),
        (" \n\n", "holds no sentences"),
        ("-DOCSTART- O\n", "holds no sentences"),
        (b"\x89PNG\r\n\x00\x00", "binary data"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged gzip"),
        (CLEAN.encode("utf-16")[:-1], "--encoding"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_gets_its_place_and_cause(read_text, content, message):
    with pytest.raises(InputError, match=message):
        read_text(content)


@pytest.mark.parametrize(
    "text",
    [
        "Fans NNS\ncheered VBD\n. .\n\nIt PRP\nrained VBD\n",
        "Fans cheered in <ENAMEX TYPE=LOC>Oslo</ENAMEX> today\n",
        "Fans\tNNS\ncheered\tVBD\n\nIt\tPRP\n",
        "TRAIN = [\n('Mara left', {'entities': []})]\n",
        "#FORMAT=WebAnno TSV 3.3\n\n1-1\t0-4\tMara\tPER\n",
        "id,text\n1,Hello, world, again\n2,Fine\n3,Yes, thanks\n",
        "<doc>\n<p>Fans cheered.</p>\n</doc>\n",
    ],
)
def test_other_structures_are_refused_too(read_text, text):
    with pytest.raises(InputError, match="--format=text"):
        read_text(text)
    assert read_text(text, format="text").format == "text"
