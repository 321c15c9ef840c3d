"""The moving picture of the conveyor."""

from beltwatch.live.snapshot import Snapshot
from pages.runtime import viewer
from pages.runtime.component import mount
from pages.widgets.panel import render


def mimic(snapshot: Snapshot) -> None:
    view = snapshot.view
    # Alarms come most urgent first, and each instrument is marked with its most urgent.
    alarms = {alarm.source: alarm for alarm in reversed(view.alarms) if alarm.active}
    eyes = [
        {"place": place, "at_m": at_m, "blocked": view.eyes[place]} for place, at_m in view.nameplate.eyes_m.items()
    ]
    catalogue = viewer.catalogue()
    data = {
        "html": render(
            "mimic",
            view=view,
            plate=view.nameplate,
            eyes=eyes,
            alarms=alarms,
            paused=snapshot.paused,
            tags=catalogue.tags,
            site=catalogue.site,
        ),
        "run": f"{snapshot.line} {snapshot.run}",
        "age_s": snapshot.age_s,
        "rate": 0 if snapshot.paused else view.speed_mps * snapshot.speed,
        "belt_m": view.belt_m,
        "length_m": view.nameplate.length_m,
        "parcels": view.parcels,
        "eyes": eyes,
    }
    mount("mimic", data, key="mimic")
