"""Rules of the source that import-linter cannot hold."""

import ast
import re

from jinja2 import Environment

from tests.support.catalogue import CATALOGUE
from tests.support.server import ROOT

SOURCE = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text("utf-8"))
    for folder in ("sim", "agent", "beltwatch", "pages")
    for path in (ROOT / folder).rglob("*.py")
}


def nodes(kind, *folders):
    return [
        (name, node)
        for name, tree in SOURCE.items()
        if name.startswith(folders)
        for node in ast.walk(tree)
        if isinstance(node, kind)
    ]


def test_no_python_outside_the_simulator_names_a_fault():
    fault = re.compile("|".join(name.replace("_", "[_-]") for name in CATALOGUE.causes))
    strings = nodes(ast.Constant, "agent", "beltwatch", "pages")
    assert [(name, node.value) for name, node in strings if fault.fullmatch(str(node.value))] == []


def test_no_page_reaches_a_store_or_a_model_client_through_another_object():
    hidden = {"store", "_store", "model_client", "_model", "_line"}
    assert [(name, node.attr) for name, node in nodes(ast.Attribute, "pages") if node.attr in hidden] == []


def test_every_fragment_first_checks_what_is_open_to_the_viewer():
    users = {name for name, node in nodes(ast.Attribute, "pages") if node.attr in ("fragment", "dialog")}
    assert users == {"pages/runtime/fragments.py", "pages/runtime/dialogs.py"}


def test_every_template_compiles():
    templates = [each for folder in ("pages", "beltwatch") for each in (ROOT / folder).rglob("*.html")]
    assert len(templates) > 20
    for each in templates:
        Environment().parse(each.read_text("utf-8"), filename=str(each))
