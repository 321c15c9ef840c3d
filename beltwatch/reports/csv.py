"""Tables as CSV that a spreadsheet opens as data, whatever people, files and models wrote into them."""

import csv
import io

from beltwatch.reports.document import Span, Table, unstyled

FORMULA_STARTS = ("=", "+", "-", "@")


def table_csv(table: Table) -> bytes:
    """Every row of a table, also those past its limit, in UTF-8 with the byte-order mark that Excel needs.

    Text is quoted, so a semicolon cannot start a cell.
    """
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([_as_data(column) for column in table.columns])
    writer.writerows([_as_data(cell) for cell in row] for row in table.rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _as_data(cell: object) -> object:
    """The cell, with an apostrophe in front if a spreadsheet would run it as a formula."""
    if isinstance(cell, Span | tuple):
        cell = unstyled(cell)
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell
