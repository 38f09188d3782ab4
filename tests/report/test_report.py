import csv
import dataclasses
import html.parser
import io

import pytest

import jaxshift
from jaxshift import Corpus, InputError
from jaxshift.report import terminal, wording
from jaxshift.report.data import to_csv, to_json
from jaxshift.report.html import to_html

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img/src=x>',
    "[/bold]",
    "[link=x]y",
    ":smile:",
    "{{7*7}}",
    "\x1b[2J",
    "\u202eevil",
]
COUNTS = ("words", "labels")


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def corpus_of(words, label, name):
    rows = [[*words, f"{words[0]}{number}"] for number in range(40)] + [["Sharedsecret", "Alsosecret"]]
    return Corpus.from_tags(rows, [[f"B-{label}"] + ["O"] * (len(row) - 1) for row in rows], name=name)


@pytest.fixture(scope="module")
def hostile(tiny_encoder):
    corpora = corpus_of(["plain"], "PER", "=cmd|<b>[red]"), corpus_of(HOSTILE, "<i>[/]", "@<u>")
    return jaxshift.matrix(corpora, encoder=tiny_encoder)


def printed(result, capsys):
    terminal.show(result)
    return capsys.readouterr().out


def test_users_text_stays_text_in_html(hostile):
    for result in (hostile, hostile.pairs[0]):
        page = Page(to_html(result))
        assert not {"script", "img", "u"} & set(page.tags)
        assert "=cmd|<b>[red]" in page.text
    assert all(word in page.text for word in [*HOSTILE[:-2], "<i>[/]", r"\x1b[2J", r"\u202eevil"])


def test_users_text_stays_text_on_the_terminal(hostile, capsys):
    assert "=cmd|<b>[red]" in printed(hostile, capsys)
    text = printed(hostile.pairs[0], capsys)
    assert all(word in text for word in [*HOSTILE[:-2], "<i>[/]", r"\x1b[2J"])
    assert not {"\x1b", "\u202e"} & set(text)


def test_users_text_stays_text_in_csv(hostile):
    rows = list(csv.DictReader(io.StringIO(to_csv(hostile))))
    assert [(row["source"], row["target"]) for row in rows] == [("'=cmd|<b>[red]", "'@<u>")] * 3
    assert float(rows[0]["distance"]) == hostile.pairs[0].tests["words"].distance


def test_redaction_leaves_no_word_in_any_output(tiny_encoder, capsys):
    corpora = corpus_of(["Sourcesecret"], "PER", "a"), corpus_of(["Targetsecret"], "PER", "b")
    for run in (
        lambda **options: jaxshift.compare(*corpora, **options),
        lambda **options: jaxshift.matrix(corpora, **options),
    ):
        assert "secret" in to_json(run(encoder=tiny_encoder))
        result = run(encoder=tiny_encoder, redact=True)
        outputs = (
            to_json(result),
            to_html(result),
            result._repr_html_(),
            printed(result, capsys),
            str(dataclasses.asdict(result)),
        )
        assert not any("secret" in output for output in outputs)


def test_the_report_has_every_figure_and_needs_no_other_file(tiny_encoder):
    result = jaxshift.compare("demo:news", "demo:posts", encoder=tiny_encoder)
    page = Page(source := to_html(result))
    assert not {name for name, _ in page.attributes} & {"src", "href", "xlink:href"}
    assert "url(" not in source
    assert page.tags.count("polyline") == 2
    assert page.tags.count("circle") == 113 + 116 + 2 * len(result.drivers.word_curve) + 3
    assert all(phrase in page.text for phrase in (result.verdict, "creative-work", result.quotes.least_source_like[0]))
    assert dict(Page(result._repr_html_()).attributes)["srcdoc"] == source


def test_the_heat_map_shows_each_pair_on_both_sides_of_the_diagonal():
    result = jaxshift.matrix(["demo:news", "demo:posts", "demo:tickets"], tests=["words"])
    cells = [value for name, value in Page(to_html(result)).attributes if name == "style" and "heat" in value]
    assert [cells[index] for index in (0, 1, 3)] == [cells[index] for index in (2, 4, 5)]
    assert "--heat:1.0" in cells


def test_a_report_replaces_an_earlier_report_but_nothing_else(tmp_path):
    result = jaxshift.compare("demo:news", "demo:posts", tests=COUNTS)
    assert jaxshift.save_report(result, tmp_path / "new") == jaxshift.save_report(result, tmp_path / "new")
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        jaxshift.save_report(result, tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        jaxshift.save_report(result, tmp_path / "report.html" / "below")
    assert (tmp_path / "report.html").read_text() == "mine"
    assert "Shifted" in jaxshift.save_report(result, tmp_path, overwrite=True).read_text()


@pytest.mark.parametrize(
    ("value", "decimals", "label"),
    [
        (0, 2, "none"),
        (1e-6, 2, "<0.01%"),
        (1e-4, 2, "0.01%"),
        (0.022, 2, "2.20%"),
        (1e-4, 0, "<0.1%"),
        (0.38, 0, "38%"),
    ],
)
def test_a_rare_word_or_type_never_reads_as_absent(value, decimals, label):
    assert wording.bar_label(value, decimals) == label
