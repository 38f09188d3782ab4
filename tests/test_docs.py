import ast
import json
import re
import shlex
from collections.abc import Mapping

import pytest
from absl import flags

import jaxshift
from docs import api_reference, result_tables
from jaxshift.cli import commands
from jaxshift.models import DEFAULT_ENCODER
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.slow
@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_examples_run_and_print(code, hub_model, tmp_path, monkeypatch, capsys):
    hub_model(DEFAULT_ENCODER)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert len(capsys.readouterr().out.splitlines()) == code.count("print(")


def test_the_readme_shows_what_its_first_command_prints(cli, hub_model, tmp_path, monkeypatch):
    hub_model(DEFAULT_ENCODER)
    monkeypatch.chdir(tmp_path)
    readme = (ROOT / "README.md").read_text()
    _, printed, _ = cli(*re.search(r"^jaxshift (.*)", readme, re.MULTILINE)[1].split())
    shown = re.search(r"```text\n(.*?)…\n```", readme, re.DOTALL)[1]
    assert set(shown.splitlines()) <= set(printed.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_has_those_flags(page):
    for line in re.findall(r"^jaxshift (?!.*\.\.\.)(\w+ --.*)", page.read_text(), re.MULTILINE):
        name, *given = shlex.split(line, comments=True)
        values = flags.FlagValues()
        getattr(commands, name).define_flags(values)
        assert values([name, *given]) == [name]


def test_the_notebook_runs_and_shows_what_it_says():
    cells = json.loads((ROOT / "docs/tour.ipynb").read_bytes())["cells"]
    names, displayed = {}, []
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        assert not cell["outputs"], "Clear the outputs, which may quote a corpus."
        *statements, last = ast.parse("".join(cell["source"])).body
        exec(compile(ast.Module(statements, []), cell["id"], "exec"), names)
        displayed.append(eval(ast.unparse(last), names))
    assert all(value._repr_html_().startswith("<iframe") for value in displayed if not isinstance(value, Mapping))
    assert names["halves"].tests["words"].distance < 0.1 < names["shift"].tests["words"].distance
    assert names["on_news"].f1 > names["on_posts"].f1 + 0.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_tables_of_measurements_are_those_of_the_stored_results():
    page = result_tables.PAGE.read_text(encoding="utf-8")
    assert page == result_tables.updated(page), "Run `python -m docs.result_tables`."
    assert re.findall(r"<!-- table: (\w+) -->", page) == list(result_tables.TABLES)
    mistyped = page.replace("| wikigold |", "| gum |")
    assert mistyped != page == result_tables.updated(mistyped)


def _listed_names(manual, package):
    rows = re.findall(rf"^\| `{re.escape(package.__name__)}` \|(.*)\|$", manual, re.MULTILINE)
    return sorted(re.findall(r"`(\w+)`", "".join(rows)))


@pytest.mark.parametrize(
    "package", [jaxshift, jaxshift.stats, jaxshift.models, jaxshift.adaptation], ids=lambda package: package.__name__
)
def test_the_manual_lists_exactly_the_public_names(package):
    assert _listed_names((ROOT / "docs/library.md").read_text(), package) == sorted(package.__all__)
    assert all(getattr(package, name) is not None for name in package.__all__)


def test_a_name_that_only_the_prose_mentions_is_not_listed():
    manual = (ROOT / "docs/library.md").read_text().replace("`tag`, ", "", 1)
    assert "`tag`" in manual
    assert set(jaxshift.__all__) - set(_listed_names(manual, jaxshift)) == {"tag"}


def test_the_api_reference_finds_broken_docstrings():
    def stale(size):
        """Like `jaxshift.compare` and `Corpus.split(0.5)`, but not `jaxshift.contrast` or `Corpus.halve`.

        Args:
            size: Exists.
            length: Does not.
        """

    public = {"jaxshift.Corpus": jaxshift.Corpus, "jaxshift.stale": stale, "jaxshift.bare": lambda: None}
    assert list(api_reference.problems(public)) == [
        "jaxshift.stale refers to `jaxshift.contrast`, which does not exist.",
        "jaxshift.stale refers to `Corpus.halve`, which does not exist.",
        "jaxshift.stale describes the argument `length`, which it does not take.",
        "jaxshift.bare has no docstring.",
    ]
