"""The cells of a historian's export: values, their quality and their units."""

import re

import numpy as np
import pandas as pd

from beltwatch.inputs.logs.records import Floats, Mask
from beltwatch.inputs.logs.times import floats_of, stripped
from beltwatch.inputs.logs.vocabulary import signal_words

MAX_WORDS = 200  # different ones in a block; any more are no states
OPC_GOOD = 192
NO_READING = (-9999, -99999, -32768, 32767, 65535, 99999)  # what loggers write for a broken input
LARGEST = 1e9
_READING = r"^([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,2})?)(?: ?[A-Za-z%/]{1,6})?$"
AMPS = {"a": 1.0, "amp": 1.0, "amps": 1.0, "ma": 0.001, "ka": 1000.0}
MPS = {"m/s": 1.0, "mps": 1.0, "mm/s": 0.001, "m/min": 1 / 60, "mpm": 1 / 60, "km/h": 1 / 3.6}
MPS |= {"fpm": 0.00508, "ft/min": 0.00508, "ft/s": 0.3048}
_UNITS = {*AMPS, *MPS, "%", "rpm", "hz", "1/min", "v", "kv", "kw", "bar", "°c"}


def values_of(column: "pd.Series[str]") -> tuple[Floats, Mask]:
    """Each cell's value, and which cells are samples at all. Words such as `Bad` are samples with no value."""
    index, distinct = pd.factorize(column)
    cells = stripped(pd.Series(distinct, dtype="str"))
    numbers = cells.where(cells.str.fullmatch(_READING), "").str.replace(_READING, r"\1", regex=True)
    values = floats_of(numbers.str.lstrip("+")).copy()
    is_sample = (cells != "").to_numpy()
    for place in np.flatnonzero(np.isnan(values) & is_sample)[:MAX_WORDS].tolist():
        words = signal_words(cells[place]) & {"one", "zero", "bad"}
        values[place] = 1.0 if words == {"one"} else 0.0 if words == {"zero"} else np.nan
    values[np.isin(values, NO_READING) | (np.abs(values) > LARGEST)] = np.nan
    return values[index], is_sample[index]


def is_bad(quality: "pd.Series[str]", usual: str) -> Mask:
    """Words say so themselves. Of numbers, OPC's 192 and up are good; on any other scale, the `usual` one is."""
    index, distinct = pd.factorize(quality)

    def judged(cell: str) -> bool:
        if cell.isdecimal() and usual.isdecimal():
            return int(cell[:12]) < OPC_GOOD if OPC_GOOD <= int(usual[:12]) < 256 else cell != usual
        return "bad" in signal_words(cell) and not re.search(r"(?i)\bgood\b|\bno error", cell)

    bad: Mask = np.array([judged(cell.strip()) for cell in distinct], dtype=bool)[index]
    return bad


def unit_in(name: str) -> str:
    """`A` from `Current [A]`, `Current (A)`, `current_A` or from `A` alone. Empty if it gives none."""
    ends = [*re.findall(r"[\[(]\s*+([^\])]{1,10}?)\s*+[\])]", name), re.split(r"[ _,;]", name.strip())[-1]]
    return next((each.casefold() for each in ends if each.casefold() in _UNITS), "")
