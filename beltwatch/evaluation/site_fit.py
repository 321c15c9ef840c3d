"""Fitting the signs of a site's own faults to seeded runs. Each fit is kept in the user's cache folder."""

import tomllib
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version

from platformdirs import user_cache_path

from agent.alarms import read_alarm
from agent.catalogue import load_catalogue
from agent.catalogue.schema import Fitted
from agent.catalogue.signs import View
from beltwatch.evaluation.examples import examples
from beltwatch.evaluation.fitting import as_toml, forms_by_cause
from beltwatch.files import write_files
from beltwatch.jobs import Progress, no_progress
from beltwatch.site import Site

RUNS = 60  # of each fault, and twice as many of one that can be at any eye


def fitted(site: Site, progress: Progress = no_progress) -> Site:
    """The site with the signs of its own faults in its catalogue. Only a fault that has changed is fitted again."""
    fits = [_fit(site, kind, progress) for kind, row in site.base.site.faults.items() if row.effects]
    if not fits:
        return site
    views = {}
    for view, known in site.catalogue.signatures.items():
        own = {kind: forms for fit in fits for kind, forms in fit[view].forms.items()}
        views[view] = known.model_copy(update={"forms": known.forms | own})
    update = {"signatures": views, "digest": f"{site.catalogue.digest} fitted"}
    return replace(site, catalogue=site.catalogue.model_copy(update=update))


def _fit(site: Site, kind: str, progress: Progress) -> dict[View, Fitted]:
    path = user_cache_path("beltwatch") / "fits" / f"{_digest(site, kind)}.toml"
    with suppress(OSError, ValueError, KeyError):
        return _parsed(path.read_text("utf-8"))
    row, found = site.rows[kind], []
    runs = 2 * RUNS if row.has_place and not row.where else RUNS
    for seed in range(runs):
        progress(f"Learning the signs of {row.label}", seed / runs)
        found += examples(kind, seed, site)
    text = ""
    for view in View:
        text += as_toml(view, Fitted(), forms_by_cause([example for example in found if example.view is view]))
    with suppress(OSError):  # then it is fitted again next time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_files({path: text.encode()})
    return _parsed(text)


def _parsed(text: str) -> dict[View, Fitted]:
    tables = tomllib.loads(text)
    return {view: Fitted.model_validate(tables[view]) for view in View}


def _digest(site: Site, kind: str) -> str:
    """A hash of all that the fit depends on."""
    row = site.rows[kind]
    means = row.alarm and read_alarm(site.catalogue, row.alarm).code
    physics = (site.base.line, kind, row.effects, row.ramp_s, row.where, means)
    return sha256(repr((version("beltwatch"), load_catalogue().digest, RUNS, physics)).encode()).hexdigest()
