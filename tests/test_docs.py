import re

import pytest

import jaxshift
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or f"#-{anchor}\n" in linked.read_text().lower().replace(" ", "-")


@pytest.mark.parametrize(
    "package", [jaxshift, jaxshift.stats, jaxshift.models, jaxshift.adaptation], ids=lambda package: package.__name__
)
def test_every_public_name_exists_and_is_documented(package):
    manual = (ROOT / "docs" / "library.md").read_text()
    for name in package.__all__:
        assert getattr(package, name) is not None
        assert name in manual
