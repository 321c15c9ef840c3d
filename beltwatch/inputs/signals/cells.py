"""The cells of a historian's export: values, their quality and their units."""

import re

import numpy as np
import pandas as pd

from beltwatch.inputs.cells import NUMBER, Floats, Mask, distinct, is_empty, numbers_of, stripped
from beltwatch.inputs.vocabulary import signal_words

MAX_WORDS = 200  # different ones; any more are no states
OPC_GOOD = 192
NO_READING = (-9999, -99999, -32768, 32767, 65535, 99999)  # what loggers write for a broken input
LARGEST = 1e9
AMPS = {"a": 1.0, "amp": 1.0, "amps": 1.0, "ma": 0.001, "ka": 1000.0}
MPS = {"m/s": 1.0, "mps": 1.0, "mm/s": 0.001, "cm/s": 0.01, "m/min": 1 / 60, "mpm": 1 / 60, "km/h": 1 / 3.6}
MPS |= {"fpm": 0.00508, "ft/min": 0.00508, "ft/s": 0.3048}
SHARES = ("%", "rpm", "hz", "1/min")  # of a current or a speed, which cannot be turned into amps or metres a second
_UNITS = {*AMPS, *MPS, *SHARES, "v", "kv", "kw", "bar", "°c"}


def values_of(column: "pd.Series[str]") -> tuple[Floats, Mask]:
    """Return each cell's value, and which cells are samples at all. Words such as `Bad` are samples with no value."""
    index, cells = distinct(column)
    cells = stripped(cells)
    values, is_sample = numbers_of(cells), (cells != "").to_numpy(copy=True)
    if np.isnan(values[is_sample]).any():
        values = numbers_of(cells.str.replace(rf"^({NUMBER}) ?[A-Za-z%/]{{1,6}}$", r"\1", regex=True))
    for place in np.flatnonzero(np.isnan(values) & is_sample)[:MAX_WORDS].tolist():
        words = signal_words(cells[place]) & {"one", "zero", "bad"}
        if words in ({"one"}, {"zero"}):
            values[place] = "one" in words
        is_sample[place] = not is_empty(cells[place])
    values[np.isin(values, NO_READING) | (np.abs(values) > LARGEST)] = np.nan
    return values[index], is_sample[index]


def is_bad(quality: "pd.Series[str]") -> Mask:
    """Return the rows of bad quality. Of numbers, OPC's 192 and up are good; on any other scale, the usual one is."""
    index, cells = distinct(quality)
    usual = cells[np.bincount(index).argmax()].strip()

    def says_bad(cell: str) -> bool:
        if cell.isdecimal() and usual.isdecimal():
            return int(cell[:12]) < OPC_GOOD if OPC_GOOD <= int(usual[:12]) < 256 else cell != usual
        return "bad" in signal_words(cell) and not re.search(r"(?i)\bgood\b|\bno error", cell)

    bad: Mask = np.array([says_bad(cell.strip()) for cell in cells], dtype=bool)[index]
    return bad


def unit_in(name: str) -> str:
    """Return `a` for `Current [A]`, `Current (A)`, `current_A` or `A` alone; or nothing if it gives no unit."""
    ends = [*re.findall(r"[\[(]\s*+([^\])]{1,10}?)\s*+[\])]", name), re.split(r"[ _,;]", name.strip())[-1]]
    return next((end.casefold() for end in ends if end.casefold() in _UNITS), "")
