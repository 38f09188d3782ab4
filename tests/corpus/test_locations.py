import json

import pytest

import jaxshift
from jaxshift import InputError


@pytest.fixture
def folder(tmp_path):
    files = {
        "d2.tsv": "two O\n",
        "d10.tsv": "ten O\n\nmore O\n",
        "sub/d1.tsv": "-DOCSTART- O\na O\n-DOCSTART- O\nb O\n",
    }
    for name, text in (files | {"README.md": "About.", ".hidden": "x", "void.tsv": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_folder_has_a_document_a_file_in_natural_order(folder):
    corpus = jaxshift.read(folder)
    assert [sentence.document for sentence in corpus] == [
        "d2.tsv",
        "d10.tsv",
        "d10.tsv",
        "sub/d1.tsv#1",
        "sub/d1.tsv#2",
    ]
    assert corpus.notes == ("Skipped 2 files as hidden or not data: .hidden, README.md.", "Skipped 1 empty file.")


def test_globs_and_names_that_look_like_them(folder):
    assert len(jaxshift.read(f"{folder}/d*.tsv")) == 3
    assert jaxshift.read(f"{folder}/**/*.tsv") == jaxshift.read(folder)
    (folder / "a[1].tsv").write_text("x O\n")
    assert len(jaxshift.read(folder / "a[1].tsv")) == 1


def test_a_link_back_to_the_folder_is_not_followed_round(folder):
    before = jaxshift.read(folder)
    (folder / "sub" / "up").symlink_to(folder)
    assert jaxshift.read(folder) == before


def test_the_catalog_pools_splits_without_calling_them_documents(tmp_path, monkeypatch):
    (tmp_path / "re3d").mkdir()
    for split in ("train", "test"):
        (tmp_path / "re3d" / f"re3d-{split}.conll").write_text(f"{split}\tO\n")
    pooled = jaxshift.read("corpus:re3d", data_dir=tmp_path)
    assert ([sentence.tokens for sentence in pooled], pooled.num_documents) == ([("train",), ("test",)], None)
    monkeypatch.setenv("JAXSHIFT_DATA", str(tmp_path))
    assert jaxshift.read("corpus:re3d/test") == pooled[1:]
    with pytest.raises(InputError, match=r"FIN5\.txt: not found"):
        jaxshift.read("corpus:sec")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("nowhere.conll", "nowhere.conll: no such file"),
        ("nowhere/*.conll", "matches no file"),
        ("", "is empty"),
        ("x" * 5000, "no such file|cannot be listed"),
        ("demo:new", "Did you mean news"),
        ("corpus:conll03", "Did you mean conll2003"),
        ("corpus:gum/new", "Did you mean news"),
        ("corpus:gum", "fetch --corpora=gum.* set JAXSHIFT_DATA"),
        (3.5, "not a corpus"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_argument_gets_a_fix(argument, message, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_data_dir", lambda name: tmp_path)
    with pytest.raises(InputError, match=message):
        jaxshift.read(argument)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("conll2003", (1393, 20744, 301418, 34995, 18741)),
        ("wikigold", (145, 1696, 39007, 3558, 1687)),
        ("gum", (None, 3495, 62347, 11724, 3424)),
        ("gum/genres", (76, 3495, 62347, 11724, 3424)),
        ("btc", (None, 9339, 150387, 14885, 9318)),
        ("wnut17", (None, 5690, 101857, 3890, 5591)),
        ("anem", (None, 4697, 117636, 3135, 4423)),
        ("sec", (8, 1467, 54256, 1486, 1435)),
        ("re3d", (None, 965, 25288, 3394, 948)),
        ("scierc", (500, 2687, 65334, 8094, 2687)),
        ("cerec", (46, 2920, 28835, 3928, 2127)),
        ("crossner/ai", (None, 881, 27692, 3890, 879)),
    ],
)
def test_public_corpora_have_their_known_sizes(data_dir, name, counts):
    corpus = jaxshift.read(f"corpus:{name}", data_dir=data_dir)
    found = corpus.num_documents, len(corpus), corpus.num_tokens, sum(corpus.entities.values()), len(corpus.dedup())
    assert found == counts


@pytest.mark.slow
def test_every_public_file_has_its_listed_counts(data_dir):
    if not (listing := data_dir / "sources.json").exists():
        pytest.skip("The corpora come without sources.json, which lists their counts.")
    files = [file for file in json.loads(listing.read_text())["files"] if file["kind"] == "data"]
    assert len(files) > 150
    for file in files:
        corpus = jaxshift.read(data_dir / file["path"])
        assert corpus.entities == file["entities_by_type"]
        # brat's files have no sentences or tokens of their own.
        assert file["format"] == "brat" or (len(corpus), corpus.num_tokens) == (file["sentences"], file["tokens"])
