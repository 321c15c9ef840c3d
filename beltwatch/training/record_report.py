"""People's records as HTML, for the Training page and for printing, and as CSV."""

from collections.abc import Callable, Sequence

from beltwatch import SAFETY_NOTICE
from beltwatch.reports.csv import to_csv
from beltwatch.reports.html import render
from beltwatch.site import Site
from beltwatch.store.records import Person
from beltwatch.training.assessments import shipped
from beltwatch.training.standings import SKILLS, PersonRecord, Standing, Trend

ASSESSMENTS, FAULTS, OF_SKILLS = "Assessments", "Faults", "Skills"
TOPICS: dict[str, Callable[[PersonRecord], dict[str, Standing]]] = {
    FAULTS: lambda record: record.faults,
    OF_SKILLS: lambda record: record.skills,
    ASSESSMENTS: lambda record: record.assessments,
}
ARROWS = {Trend.FIRST: "", Trend.BETTER: "↑", Trend.SAME: "→", Trend.WORSE: "↓"}


def columns(site: Site, topic: str, records: Sequence[PersonRecord]) -> list[str]:
    """All that can be tested now, and then whatever else these people have been tested on."""
    usual = {
        FAULTS: [site.catalogue.label(kind) for kind in site.rows],
        OF_SKILLS: list(SKILLS),
        ASSESSMENTS: [each.name for each in shipped()],
    }
    return list(dict.fromkeys([*usual[topic], *(name for each in records for name in TOPICS[topic](each))]))


def record_html(site: Site, record: PersonRecord) -> str:
    """One `<article>`, which `style_sheet` dresses."""
    tables = [(topic, columns(site, topic, [record]), TOPICS[topic](record)) for topic in (FAULTS, OF_SKILLS)]
    return render("record.html", record=record, tables=tables)


def records_html(site: Site, records: Sequence[PersonRecord]) -> str:
    """One file that fetches nothing. Each record begins a page."""
    heading = f"Training record: {records[0].person.name}" if len(records) == 1 else "Training records"
    return render("records.html", heading=heading, articles=[record_html(site, each) for each in records])


def roster_csv(people: Sequence[Person]) -> bytes:
    """It can be imported again."""
    return to_csv(["Name", "Personal code"], ([each.name, each.code] for each in people if each.code))


def standings_csv(records: Sequence[PersonRecord]) -> bytes:
    headings = ["person", "on_roster", "topic", "tested", "score", "passed", "at", "mode", "help", "trend", "tries"]
    rows = (
        [
            *(record.person.name, _yes(bool(record.person.code)), topic.lower(), name, each.last.points),
            *(_yes(each.last.passed), each.last.at.isoformat(timespec="seconds"), each.last.mode),
            *("; ".join(each.last.aids), each.trend, each.tries, SAFETY_NOTICE),
        ]
        for record in records
        for topic, standings in TOPICS.items()
        for name, each in standings(record).items()
    )
    return to_csv([*headings, "notice"], rows)


def _yes(is_so: bool) -> str:
    return "yes" if is_so else "no"
