"""The HTML report: one file, with no script and nothing to fetch."""

import functools
import html
from typing import Any

import jinja2
import markupsafe
from etils import epath

from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path, write_whole
from jaxshift.report import charts, wording
from jaxshift.report.sheets import SHEETS
from jaxshift.report.sheets.estimate import additions
from jaxshift.shift.results import Comparison, Displayed, ShiftMatrix
from jaxshift.version import __version__

_FILENAME = "report.html"
_SIGNATURE = b'<meta name="generator" content="jaxshift'


def _finalize(value: Any) -> Any:
    return wording.visible(value) if isinstance(value, str) and not isinstance(value, markupsafe.Markup) else value


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxshift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, wording=wording, version=__version__)
    return environment


def to_html(result: Displayed) -> str:
    """Returns the report's page."""
    if isinstance(result, Comparison):
        template, sheet = "comparison.html", additions(result)
    elif isinstance(result, ShiftMatrix):
        template, sheet = "matrix.html", None
    elif type(result) in SHEETS:
        template, sheet = "sheet.html", SHEETS[type(result)](result)
    else:
        raise InputError(f"A {type(result).__name__} has no report. Use its to_dict().")
    return _environment().get_template(template).render(result=result, sheet=sheet)


def notebook_frame(result: Displayed) -> str:
    """Returns the report in a frame, which keeps its styles and the notebook's apart."""
    return f'<iframe sandbox srcdoc="{html.escape(to_html(result))}" style="width:100%;height:720px;border:0"></iframe>'


def report_path(report_dir: PathLike, *, overwrite: bool = False) -> epath.Path:
    """Returns where the report will go, or raises if that would replace anything but an earlier report."""
    path = to_path(report_dir) / _FILENAME
    try:
        if (nearest := next(filter(lambda folder: folder.exists(), path.parents), None)) and not nearest.is_dir():
            raise InputError(f"{nearest}: is a file, not a folder. Give --report_dir a folder.")
        if path.exists() and not overwrite:
            with path.open("rb") as file:
                if _SIGNATURE not in file.read(1024):
                    raise InputError(f"{path}: is not a jaxshift report. Choose another folder, or pass --overwrite.")
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror or error}). Choose another folder.") from error
    return path


def save_report(result: Displayed, report_dir: PathLike, *, overwrite: bool = False) -> epath.Path:
    """Writes `report.html` into a folder, and returns its path.

    An earlier report there is replaced; any other file of that name is replaced only with `overwrite`.
    """
    path = report_path(report_dir, overwrite=overwrite)
    write_whole(path, [to_html(result).encode()], overwrite=True)
    return path
