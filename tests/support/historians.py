"""Simulated runs, written out as historians export them."""

from datetime import datetime, timedelta

from sim.events import Current, EStop, Proximity, Speed
from sim.headless import simulate
from sim.scenario import load_scenario

START = datetime(2026, 3, 14, 6)
TAGS = {"motor": "CV7.Motor.Current", "tail": "CV7.Belt.Speed", "entry": "PE71", "middle": "PE72", "exit": "PE73"}


def changes(scenario, seed=1):
    """Each as seconds, source and value."""
    found = []
    for event in simulate(load_scenario(scenario), seed):
        value = {Current: "amps", Speed: "mps", Proximity: "blocked", EStop: "channel_a_open"}.get(type(event))
        if value:
            found.append((event.t, event.source, round(float(getattr(event, value)), 2)))
    return found


def stamp(t, start=START):
    return (start + timedelta(seconds=t)).isoformat(" ", "milliseconds")


def samples(run, every_s=1):
    """Each signal's last value, at even times."""
    held, due = dict.fromkeys([*TAGS, "estop"], 0.0), 1.0
    for t, source, value in run:
        while t > due:
            yield due, dict(held)
            due += every_s
        held[source] = value


def wide(run, tags=TAGS, every_s=1, start=START, cell=lambda source, value: f"{value:g}"):
    rows = (
        ",".join([stamp(t, start), *(cell(each, held[each]) for each in tags)]) for t, held in samples(run, every_s)
    )
    return "\n".join([",".join(["Timestamp", *tags.values()]), *rows]) + "\n"


def on_change(run, tags=TAGS, deadband=0.05, start=START):
    """One row a tag, and the tags one after another."""
    last, rows = {}, []
    for t, source, value in sorted(run, key=lambda each: each[1]):
        if source in tags and abs(value - last.get(source, -9)) >= deadband:
            last[source] = value
            rows.append(f"{tags[source]},{stamp(t, start)},{value:g},192")
    return "\n".join(["TagName,DateTime,Value,Quality", *rows]) + "\n"
