"""Draws a view as an HTML page: one file, with no script and nothing to fetch."""

import datetime
import functools
import html
from typing import Any

import jinja2
import markupsafe
from etils import epath

from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path, write_whole
from jaxshift.report import wording
from jaxshift.report.views import view_of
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
    environment.globals.update(kind=lambda value: type(value).__name__, version=__version__)
    return environment


def to_html(result: object) -> str:
    """Returns a result's page."""
    page = _environment().get_template("page.html")
    return page.render(view=view_of(result), date=datetime.date.today(), command=wording.command_line.get())


def notebook_frame(result: object) -> str:
    """Returns the report in a frame, which keeps its styles and the notebook's apart."""
    return f'<iframe sandbox srcdoc="{html.escape(to_html(result))}" style="width:100%;height:720px;border:0"></iframe>'


def report_path(report_dir: PathLike, *, overwrite: bool = False) -> epath.Path:
    """Returns where the report will go, or raises if that would replace anything but an earlier report."""
    path = to_path(report_dir) / _FILENAME
    try:
        nearest = next((folder for folder in path.parents if folder.exists()), None)
        if nearest and not nearest.is_dir():
            raise InputError(f"{nearest}: is a file, not a folder. Give --report_dir a folder.")
        if path.exists() and not overwrite:
            with path.open("rb") as file:
                if _SIGNATURE not in file.read(1024):
                    raise InputError(f"{path}: is not a jaxshift report. Choose another folder, or pass --overwrite.")
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror or error}). Choose another folder.") from error
    return path


def save_report(result: object, report_dir: PathLike, *, overwrite: bool = False) -> epath.Path:
    """Writes `report.html` into a folder, and returns its path.

    An earlier report there is replaced; any other file of that name is replaced only with `overwrite`.
    """
    path = report_path(report_dir, overwrite=overwrite)
    write_whole(path, [to_html(result).encode()], overwrite=True)
    return path
