"""Which encoding a text file was saved in."""

import codecs
import io
import json
import re
from itertools import islice

from charset_normalizer import from_bytes

from beltwatch.errors import BadInput
from beltwatch.inputs.reading import quoted

SAMPLE_LINES = 300
WESTERN = "cp1252"
OTHER_LATIN = ["cp1250", "cp850", "mac_roman", "cp1257"]
OTHER_SCRIPTS = ["cp1251", "cp932", "gb18030", "cp949", "big5", "cp1253", "cp866", "koi8_r", "cp1255", "cp1256"]
# What letters of other Latin code pages turn into when they are read as Western ones.
_NOT_WESTERN = re.compile(
    "(?i)\ufffd|[a-z][\xa1-\xac\xaf\xb1\xb3\xb6\xb9\xbb-\xbf\u201a\u201e\u2020\u02c6\u0178]+[a-z]"
)


def encoding_of(data: bytes, chosen: str | None) -> str:
    if chosen:
        try:
            io.TextIOWrapper(io.BytesIO(), chosen)
        except (LookupError, ValueError):
            raise BadInput(f"There is no text encoding {quoted(chosen)}; try utf-8, utf-16 or cp1252.") from None
        return codecs.lookup(chosen).name
    marked = json.detect_encoding(data[:4])  # by byte-order mark, or by where the zero bytes fall
    if marked != "utf-8" or data.isascii():
        return marked
    sample = b"".join(islice((line[:2000] for line in io.BytesIO(data) if not line.isascii()), SAMPLE_LINES))
    text = sample.decode(errors="replace")
    if 4 * text.count("\ufffd") <= len(re.findall("[^\0-\x7f]", text)):
        return "utf-8"
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}|(?:[\x81-\x9f][\x40-\xfc]){3,}", sample)))
    if 2 * in_runs > len(re.findall(rb"[\x80-\xff]", sample)):
        return _likeliest(sample, OTHER_SCRIPTS)
    # Detectors often mistake a few Western accents for another code page, so that one needs evidence against it.
    return _likeliest(sample, OTHER_LATIN) if _NOT_WESTERN.search(sample.decode(WESTERN, "replace")) else WESTERN


def _likeliest(sample: bytes, encodings: list[str]) -> str:
    best = from_bytes(sample, cp_isolation=encodings).best()
    return best.encoding if best else WESTERN
