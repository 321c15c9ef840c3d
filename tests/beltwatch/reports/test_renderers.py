import csv
import re
import subprocess
import sys

import pytest

from beltwatch import SAFETY_NOTICE
from beltwatch.reports.csv import table_csv
from beltwatch.reports.document import (
    Bullets,
    Columns,
    Document,
    Figure,
    Figures,
    Grade,
    Heading,
    LineChart,
    Paragraph,
    Span,
    Style,
    Table,
    Timeline,
    TimelineMark,
    note,
    strong,
)
from beltwatch.reports.html import html_file, html_part
from beltwatch.reports.terminal import print_block, print_document


def with_text_everywhere(text):
    styled = tuple(Span(text, style) for style in Style)
    blocks = [
        Heading(text),
        Columns([Paragraph(styled)], [Bullets([text, styled])]),
        Table([text, "n"], [[text, 1], [styled, None]], text, text),
        Table([text], [], empty=text),
        Figures(text, [Figure(text, text, text, is_over_target=True)]),
        LineChart(text, text, [text], {text: [0.5]}),
        Timeline(0, 60, {text: [TimelineMark(1, None, text, 1), TimelineMark(2, 30, text, 2)]}),
    ]
    return Document(text, blocks, styled, text, Grade(70, styled, Style.GOOD), text)


@pytest.mark.parametrize("render", [html_part, lambda document: html_file(document).decode()])
def test_html_keeps_text_as_text_in_every_part_and_has_the_notice(render):
    plain, marked_up = render(with_text_everywhere("WORDS")), render(with_text_everywhere('"><img>'))
    assert marked_up == plain.replace("WORDS", "&#34;&gt;&lt;img&gt;")
    assert SAFETY_NOTICE.split(".")[0] in plain


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_terminal_obeys_nothing_in_the_text_and_has_the_notice(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    print_document(with_text_everywhere("\x1b[2J[red]x"))
    printed = capsys.readouterr().out
    assert "\x1b[2J" not in printed and "[red]x" in printed and SAFETY_NOTICE in printed


def test_a_long_table_says_what_it_leaves_out_and_its_csv_has_every_row(capsys):
    table = Table(["n", "unused"], [[n, None] for n in range(40)], "Counts", name="counts", limit=20)
    html = html_part(table)
    assert (html.count("<td"), "first 20 of 40" in html) == (20, True)
    print_block(table)
    assert capsys.readouterr().out.splitlines()[1:] == ["Counts (25 more with --export)", "n", *map(str, range(15))]
    assert len(table_csv(table).splitlines()) == 41


def test_a_spreadsheet_runs_no_styled_cell_as_a_formula():
    table = Table(["=a", "b"], [[(strong("=1+1"), note("small")), -2]])
    rows = csv.reader(table_csv(table).decode("utf-8-sig").splitlines(keepends=True))
    assert list(rows) == [["'=a", "b"], ["'=1+1\nsmall", "-2"]]


def test_bars_are_scaled_to_the_longest():
    html = html_part(Table(["min"], [[10.0], [30.0], [0], [None]], bar_column="min"))
    assert re.findall(r"width: (\d+)", html) == ["30", "90"]


def test_marks_that_would_overlap_on_a_timeline_stack_up():
    marks = [TimelineMark(t, None, "", number) for number, t in enumerate([10, 11, 50], 1)]
    html = html_part(Timeline(0, 100, {"Ann": marks}))
    assert re.findall(r"left: ([\d.]+)%; --row: (\d)", html) == [("10.0", "0"), ("11.0", "1"), ("50.0", "0")]


def test_printing_imports_nothing_heavy():
    heavy = "{'jinja2', 'numpy', 'pandas', 'rich.table'} & sys.modules.keys()"
    script = f"import sys, beltwatch.cli.output, beltwatch.reports.terminal; print(*{heavy})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
