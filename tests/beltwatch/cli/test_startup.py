"""Commands start quickly because they import only what they use. benchmarks/startup.py times them."""

import os
import subprocess
import sys

import pytest

from tests.support.alarms import REFERENCE
from tests.support.server import ROOT
from tests.support.stores import play_jam

HEAVY = {
    "alembic",
    "chardet",
    "filelock",
    "genai_prices",
    "httpx2",
    "jinja2",
    "numpy",
    "openai",
    "pandas",
    "plotly",
    "psycopg",
    "pyarrow",
    "rich",
    "sqlalchemy",
    "sqlalchemy.dialects.postgresql",
    "starlette",
    "streamlit",
}
RUN = """
import sys
from beltwatch.cli import main

try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        (("diagnose", REFERENCE), {"numpy"}),
        (("review", "list"), {"sqlalchemy"}),
        (("memory", "list"), {"sqlalchemy"}),
        (("plant", "list"), {"sqlalchemy"}),
    ],
)
def test_a_quick_command_loads_only_the_heavy_libraries_that_it_needs(command, needed):
    play_jam("line-1")
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    ran = subprocess.run([sys.executable, "-c", RUN, *command], env=env, capture_output=True, text=True, check=True)
    assert HEAVY.intersection(ran.stderr.split()) == needed
