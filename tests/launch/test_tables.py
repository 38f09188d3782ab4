import csv
import io
import math

from launch.tables import Estimate, Table, to_csv, to_latex, to_markdown

HOSTILE = "=a|b_c & 5% \\x *y*"
TABLE = Table(
    "t",
    "Title",
    {"name": "", "F1": ".1%", "n": ",d"},
    [[HOSTILE, Estimate(0.51234, 0.02), 1200], ["z", math.nan, None]],
)


def test_csv_keeps_the_digits_and_runs_no_formula():
    rows = [["name", "F1", "F1 margin", "n"], [f"'{HOSTILE}", "0.51234", "0.02", "1200"], ["z", "", "", ""]]
    assert list(csv.reader(io.StringIO(to_csv(TABLE)))) == rows


def test_markdown_and_latex_show_names_as_text():
    assert to_markdown(TABLE).splitlines()[-2:] == [
        r"| =a\|b_c \& 5% \\x \*y\* | 51.2 ± 2.0 | 1,200 |",
        "| z | – | – |",
    ]
    assert r"=a$|$b\_c \& 5\% \textbackslash{}x {*}y{*} & 51.2 $\pm$ 2.0 & 1,200 \\" in to_latex(TABLE)
