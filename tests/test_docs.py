"""The README and the manual say what the product does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from beltwatch.settings import VARIABLES
from beltwatch.store.schema import versions
from tests.support.server import ROOT

README = (ROOT / "README.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("session", blocks("console"), ids=lambda session: session[2:20])
def test_the_readmes_commands_print_what_it_shows(session):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        ran = subprocess.run(command, shell=True, env=env, capture_output=True, text=True, check=True)
        assert (ran.stdout, ran.stderr) == (shown, "")


def test_the_readmes_make_targets_start_the_server_and_the_tests():
    targets = [target for block in blocks("sh") for target in re.findall(r"^make (\w+)", block, re.MULTILINE)]
    planned = subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, capture_output=True, text=True, check=True)
    assert "beltwatch serve" in planned.stdout
    assert "pytest" in planned.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_stores_format_is_the_documented_one():
    assert f"The store's format is {versions()[-1]}." in (ROOT / "docs/hosting.md").read_text("utf-8")


def test_every_setting_is_documented():
    documented = set(re.findall(r"`((?:BELTWATCH|OPENAI)_[A-Z_]+)`", (ROOT / "docs/commands.md").read_text("utf-8")))
    assert documented == set(VARIABLES)
