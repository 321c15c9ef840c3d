"""Every episode gets a `shape`, and every learned normal current says which usual current it was measured under.

An episode of format 0003 kept only its codes. Its shape and its text are worked out here, by a frozen copy of the
agent's rules as they apply to such a list. It may also lack a reviewer's decision, which is added.
"""

import json
import zlib
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

Json = dict[str, Any]

ITEMS = sa.table(
    "items",
    *map(sa.column, ("id", "line", "person", "kind", "key", "text", "source", "t", "expires_t")),
    sa.column("body", sa.JSON()),
    sa.column("superseded", sa.Boolean()),
)
ADVISORIES = sa.table(
    "advisories",
    *map(sa.column, ("id", "line", "incident", "status", "true_cause", "replaced_by")),
    sa.column("advice", sa.JSON()),
    sa.column("true_steps", sa.JSON()),
    sa.column("planted", sa.Boolean()),
    sa.column("abandoned", sa.Boolean()),
)
EVENTS = sa.table("events", sa.column("line"), sa.column("kind"), sa.column("body", sa.JSON()))
PLANT_INCIDENTS = sa.table(
    "plant_incidents", *map(sa.column, ("plant", "asset", "number")), sa.column("detail", sa.LargeBinary())
)

DAMAGED = (LookupError, TypeError, ValueError, zlib.error)  # such a row is left, and is reported when it is read
YEAR_S = 365 * 86_400
PLACES = ("entry", "middle", "exit")
ALARMS = {
    "current_high": "rise",
    "current_low": "no_load",
    "thermal_trip": "thermal_trip",
    "overcurrent_trip": "stall_trip",
    "start_failed": "no_restart",
    "underspeed": "slow",
    "eye_blocked": "blocked",
    "parcel_overdue": "overdue",
    "eye_timeout": "blocked",
    "eye_chatter": "chatter",
    "no_infeed": "no_infeed",
    "estop": "estop",
    "estop_mismatch": "one_channel",
}
SIGNALS = {
    "current_rose": "rise",
    "current_stays_high": "rise",
    "current_drift": "creep",
    "current_fell": "fall",
    "speed_low": "slow",
    "long_dwell": "long_dwell",
    "passing_unseen": "passing",
    "nothing_past": "held",
    "estop_dropout": "dropout",
}
HALTS = ("estop", "thermal_trip", "overcurrent_trip", "start_failed")
TIMEOUTS = ("blocked", "overdue")
SILENCES = (*TIMEOUTS, "passing", "held")
NUISANCES = ("chatter", "no_infeed", "no_load")
CLAUSES = {
    "rise": "the motor current was high",
    "creep": "the motor current crept up",
    "fall": "the current fell below that of an empty belt",
    "no_load": "the current fell under its low limit",
    "queue": "the current climbed as parcels piled up",
    "slow": "the belt ran slow",
    "standstill": "the belt stood still",
    "thermal_trip": "the thermal relay tripped",
    "stall_trip": "the drive tripped",
    "no_restart": "the motor would not start",
    "no_infeed": "no parcels came to the entry eye",
    "sudden_estop": "the E-stop opened with no earlier sign",
    "one_channel": "only one E-stop channel was open",
    "dropout": "the E-stop circuit closed again by itself",
    "backed_up": "the queue reached an earlier eye",
    "blocked": "{eye} stayed blocked",
    "overdue": "parcels did not reach {eye}",
    "chatter": "{eye} chattered",
    "long_dwell": "{eye} was slow to clear",
    "passing": "parcels passed {eye} unseen",
    "held": "no parcels passed {eye}",
}
LABELS = {
    "belt_slip": "belt slip",
    "belt_break": "broken belt",
    "bearing_wear": "bearing wear",
    "sensor_dirty": "dirty eye",
    "sensor_stuck": "stuck eye",
    "downstream_blockage": "downstream blockage",
    "upstream_starvation": "upstream starvation",
    "phase_loss": "lost phase",
    "estop_wiring": "E-stop wiring fault",
}


class Item(NamedTuple):
    id: int
    key: str
    t: float
    superseded: bool
    body: Json


class Code(NamedTuple):
    """The first showing of one code in an episode."""

    order: int
    name: str
    source: str
    t: int
    size: float | None


Key = tuple[str, str | None]  # a sign and its place
Signs = dict[Key, list[Code]]


def upgrade() -> None:
    connection = op.get_bind()
    for line in connection.scalars(sa.select(ITEMS.c.line).where(ITEMS.c.person == "").distinct()).all():
        _upgrade_episodes(connection, line)
        _upgrade_normal(connection, line)
    _upgrade_plants(connection)


def _items(connection: sa.Connection, line: str, kind: str) -> list[Item]:
    column = ITEMS.c
    query = sa.select(column.id, column.key, column.t, column.superseded, sa.cast(column.body, sa.Text()))
    query = query.where(column.line == line, column.person == "", column.kind == kind).order_by(column.id)
    items = []
    for item_id, key, t, superseded, body in connection.execute(query):
        with suppress(*DAMAGED):
            items.append(Item(item_id, key, t, superseded, dict(json.loads(body))))
    return items


def _update(connection: sa.Connection, item_id: int, **values: Any) -> None:
    connection.execute(ITEMS.update().where(ITEMS.c.id == item_id).values(**values))


def _upgrade_episodes(connection: sa.Connection, line: str) -> None:
    decisions = _standing_decisions(connection, line)
    for item in _items(connection, line, "episode"):
        with suppress(*DAMAGED):
            _upgrade_episode(connection, line, item, decisions)


def _upgrade_episode(connection: sa.Connection, line: str, item: Item, decisions: dict[int, Json]) -> None:
    episode: Json = {"named_steps": [], "reviewed_since": False} | item.body
    if shape := episode.pop("measured", None):
        _update(connection, item.id, body=episode | {"shape": shape})
        return
    episode["shape"] = shape_of(episode["pattern"])
    before, decision = _verified(episode), decisions.get(episode["incident"])
    if episode["review"]:
        episode["review"] = {"steps": [], **episode["review"]}
    if not item.superseded and episode["review"] != decision:
        episode |= {"review": decision, "reviewed_since": bool(episode["named"] and decision and decision["cause"])}
    after = _verified(episode)
    _update(connection, item.id, body=episode, text=text_of(episode), expires_t=inf if after else item.t + YEAR_S)
    if after != before:
        _recount(connection, line, episode["incident"], after, item.t)


def _standing_decisions(connection: sa.Connection, line: str) -> dict[int, Json]:
    query = ADVISORIES.select().where(ADVISORIES.c.line == line, ~ADVISORIES.c.planted, ~ADVISORIES.c.abandoned)
    standing: dict[int, Json] = {}
    for row in connection.execute(query.order_by(ADVISORIES.c.id)):
        if row.status == "approved" and row.replaced_by is None:
            standing[row.incident] = {"approved": True, "cause": row.advice["cause"], "steps": []}
        elif row.status == "rejected" and (row.true_cause or not standing.get(row.incident, {}).get("cause")):
            standing[row.incident] = {"approved": False, "cause": row.true_cause, "steps": row.true_steps}
    return standing


def _recount(connection: sa.Connection, line: str, incident: int, causes: list[Key], t: float) -> None:
    """Make the facts that count verified causes count this incident under these alone."""
    facts = {item.key: item.body for item in _items(connection, line, "fact") if not item.superseded}
    counted = [(fact["cause"], fact["place"]) for fact in facts.values() if incident in fact["incidents"]]
    for cause, place in dict.fromkeys([*counted, *causes]):
        key = f"failures:{cause}:{place or ''}"
        fact = facts.get(key, {"key": key, "cause": cause, "place": place, "incidents": [], "remark": ""})
        incidents = [number for number in fact["incidents"] if number != incident]
        if (cause, place) in causes:
            incidents = sorted([*incidents, incident])
        connection.execute(ITEMS.delete().where(ITEMS.c.line == line, ITEMS.c.person == "", ITEMS.c.key == key))
        if not incidents:
            continue
        times = {1: "once", 2: "twice"}.get(len(incidents), f"{len(incidents)} times")
        text = f"People have verified {_title(cause, place)} {times}. {fact['remark']}".strip()
        said = {"text": text, "source": "incident " + ", ".join(map(str, incidents[-5:]))}
        body = fact | said | {"value": len(incidents), "basis": None, "incidents": incidents}
        row = {"line": line, "person": "", "kind": "fact", "key": key, "body": body, "t": t, "expires_t": inf}
        connection.execute(ITEMS.insert().values(**row, **said, superseded=False))


def _upgrade_normal(connection: sa.Connection, line: str) -> None:
    """A basis left out the usual current where that was about 80% of the rated. The nameplates say what it was."""
    plates = connection.scalars(sa.select(EVENTS.c.body).where(EVENTS.c.line == line, EVENTS.c.kind == "nameplate"))
    usual_amps = {
        "{rated_amps:g} A, {length_m:g} m, {speed_mps:g} m/s, {parcels_per_min:g} parcels/min".format(**plate): usual
        for plate in plates
        if abs((usual := plate["usual_amps"]) - 0.8 * plate["rated_amps"]) < 0.01
    }
    for item in _items(connection, line, "fact"):
        basis = item.body.get("basis")
        if basis and "usually" not in basis:
            usual = usual_amps.get(basis, 0.8 * float(basis.split()[0]))
            _update(connection, item.id, body=item.body | {"basis": f"{basis}, usually {usual:g} A"})


def _upgrade_plants(connection: sa.Connection) -> None:
    column = PLANT_INCIDENTS.c
    rows = []
    for row in connection.execute(PLANT_INCIDENTS.select()).all():
        with suppress(*DAMAGED):
            detail = json.loads(zlib.decompress(row.detail))
            if episode := detail["episode"]:
                episode["shape"] = episode.pop("measured")
                packed = zlib.compress(json.dumps(detail).encode(), 3)
                rows.append({"of_plant": row.plant, "of_asset": row.asset, "of_number": row.number, "detail": packed})
    if rows:
        same_row = [column[name] == sa.bindparam(f"of_{name}") for name in ("plant", "asset", "number")]
        connection.execute(PLANT_INCIDENTS.update().where(*same_row), rows)


def shape_of(pattern: list[list[Any]]) -> Json:
    """The shape of an episode that has only its codes, each with its source, its time and its size."""
    codes = [Code(order, *entry) for order, entry in enumerate(pattern)]
    unknown = [code for code in codes if code.name.startswith("other:")]
    alarms_only = all(code.name not in SIGNALS for code in codes)
    known: list[Code] = []
    for code in codes:
        if code.name in ALARMS or code.name in SIGNALS:
            is_unrelated = alarms_only and known and code.t - known[-1].t > 1_800
            known = [code] if is_unrelated else [*known, code]
    observed = _observed(known)
    signs, rise_traits = _interpreted(observed)
    signs.pop(("estop", None), None)
    if unknown and signs.get(("sudden_estop", None), unknown)[0].order > unknown[0].order:
        del signs["sudden_estop", None]
    in_order = sorted(signs.items(), key=lambda sign: sign[1][0].order)
    marks = [(shown[0], _mark(key, shown, rise_traits)) for key, shown in in_order]
    marks += [(code, _mark((code.name, None), [code], [])) for code in unknown]
    start_t = min((first.t for first, _ in marks), default=0)
    kept = [mark | {"after_s": first.t - start_t} for first, mark in sorted(marks[:12], key=lambda mark: mark[0].order)]
    running_s = 0
    if known:
        stopped_t = next((code.t for code in known if code.name in HALTS), known[-1].t)
        running_s = max(0, stopped_t - min(shown[0].t for shown in observed.values()))
    return {"marks": kept, "checks": [], "running_s": running_s, "alarms_only": alarms_only}


def _observed(codes: list[Code]) -> Signs:
    """The codes by their sign. Chatter gives way to any real sign elsewhere."""
    signs: Signs = {}
    for code in codes:
        sign = ALARMS.get(code.name) or SIGNALS[code.name]
        is_at_an_eye = sign in (*SILENCES, "chatter", "long_dwell") and code.source in PLACES
        signs.setdefault((sign, code.source if is_at_an_eye else None), []).append(code)
    places = [place for sign, place in signs if sign not in ("estop", *NUISANCES)]
    return {key: shown for key, shown in signs.items() if key[0] != "chatter" or not places or key[1] in places}


def _interpreted(observed: Signs) -> tuple[Signs, list[str]]:
    """The signs as they count beside each other, and the traits of a rise in the current."""
    signs: Signs = {}
    for key, shown in observed.items():
        if not _is_explained(observed, key, shown) and (meant := _meaning(signs, key, shown)):
            signs[meant] = sorted([*signs.get(meant, []), *shown])
    stall = next((shown[0] for (sign, _), shown in signs.items() if sign in TIMEOUTS), None)
    rise, traits = signs.get(("rise", None)), []
    if rise and stall:
        if stall.t - rise[0].t <= 20 and not (stall.t == rise[0].t and rise[0].order < stall.order):
            signs["queue", None] = signs.pop(("rise", None))
            return signs, []
        traits = ["long_before" if stall.t - rise[0].t > 900 else "before"]
    if rise and ("creep", None) in signs and all(code.name in ALARMS for code in rise):
        signs["creep", None] = sorted(signs["creep", None] + signs.pop(("rise", None)))
    return signs, traits


def _is_explained(observed: Signs, key: Key, shown: list[Code]) -> bool:
    (sign, place), t = key, shown[0].t

    def began_t(other: str, where: str | None = None) -> float:
        return observed[other, where][0].t if (other, where) in observed else inf

    if sign in (*SILENCES, "no_infeed") and began_t("slow") <= t:
        return True
    if sign == "overdue" and place:
        return abs(began_t("blocked", place) - t) < 30 or any(other == "long_dwell" for other, _ in observed)
    if sign == "slow" and not _stands_still(shown) and began_t("rise") <= t:
        return True
    stalled_t = min((began_t(*other) for other in observed if other[0] in TIMEOUTS), default=inf)
    return sign in ("slow", "stall_trip", "thermal_trip", "no_restart") and t - stalled_t > 30


def _meaning(earlier: Signs, key: Key, shown: list[Code]) -> Key | None:
    sign, place = key
    if sign == "estop" and all(other in ("one_channel", "dropout") for other, _ in earlier):
        return "sudden_estop", None
    if sign == "slow" and _stands_still(shown):
        return "standstill", None
    stalls = [other for other in earlier if other[0] in TIMEOUTS]
    if sign in ("no_infeed", "no_load") and stalls:
        return None
    for stalled, where in stalls:
        if sign in SILENCES and place and where:
            along = PLACES.index(place) - PLACES.index(where)
            if along < 0 and sign != "passing":
                return ("backed_up", None) if sign == "blocked" else None
            if sign == "overdue" and (along > 0 or stalled == "blocked"):
                return None
    return key


def _stands_still(speeds: list[Code]) -> bool:
    return any(code.size is not None and code.size <= 0.15 for code in speeds)


def _mark(key: Key, shown: list[Code], rise_traits: list[str]) -> Json:
    sign, place = key
    measured = next((code.size for code in shown if code.name in SIGNALS), None)
    size = round(measured - 1, 2) if measured is not None and sign in ("rise", "creep", "fall", "slow") else None
    quoted = sign.removeprefix("other:").replace("_", " ") if sign.startswith("other:") else ""
    traits = rise_traits if sign == "rise" else []
    return {"sign": sign, "place": place, "size": size, "onset_s": None, "traits": traits, "quoted": quoted}


def _corrected_to(episode: Json) -> str | None:
    if episode["named"] and not episode["reviewed_since"]:
        return None if episode["named"] == episode["guess"] else str(episode["named"])
    review = episode["review"]
    return review["cause"] if review and not review["approved"] else None


def _verified(episode: Json) -> list[Key]:
    """The causes that people verified, each with its place."""
    if corrected := _corrected_to(episode):
        return [(corrected, None)]
    if episode["named"] and not episode["reviewed_since"]:
        return [(episode["named"], episode["place"])]
    if episode["found"]:
        return [(found["cause"], found["place"]) for found in episode["found"]]
    review = episode["review"]
    return [(review["cause"], episode["place"])] if review and review["cause"] else []


def text_of(episode: Json) -> str:
    """An episode in sentences: what it was, who says so, and its first signs."""
    verified, guess = _verified(episode), episode["guess"]
    has_other_guess = guess not in (None, "unknown", *(cause for cause, _ in verified))
    guessed = f"; the agent had said {LABELS.get(guess, guess)}" if has_other_guess else ""
    title = " and ".join(_title(*found) for found in verified) or "cause unknown"
    if corrected := _corrected_to(episode):
        standing = f"A reviewer corrected it to {LABELS.get(corrected, corrected)}{guessed}."
    elif verified:
        is_by_repair = episode["found"] and (episode["reviewed_since"] or not episode["named"])
        standing = f"Confirmed by {'the repair' if is_by_repair else 'a reviewer'}{guessed}."
    elif episode["review"]:
        standing = f"A reviewer rejected the advice{guessed}."
    else:
        standing = "Its cause was never verified."
        title = f"perhaps {_title(guess, episode['place'])}" if has_other_guess else title
    days, minutes = divmod(int(episode["start_t"]) // 60, 1_440)
    began = f"day {days + 1} {minutes // 60:02}:{minutes % 60:02}"
    lasted_s = episode["end_t"] - episode["start_t"]
    lasted = f", lasted {_duration(lasted_s)}" if lasted_s > 0 else ""
    text = f"Incident {episode['incident']}, {began}{lasted}: {title}. {standing}"
    signs = ", then ".join(map(_clause, episode["shape"]["marks"][:4]))
    return f"{text} {signs[0].upper()}{signs[1:]}." if signs else text


def _title(cause: str, place: str | None) -> str:
    label = LABELS.get(cause, cause)
    if not place:
        return label
    return f"{label} ({place})" if cause in ("sensor_dirty", "sensor_stuck") else f"{label} near the {place} eye"


def _clause(mark: Json) -> str:
    if mark["quoted"]:
        return f'the alarm "{mark["quoted"]}" came'
    clause = CLAUSES[mark["sign"]].format(eye=f"the {mark['place']} eye" if mark["place"] else "an eye")
    return f"{clause} ({mark['size']:+.0%})" if mark["size"] else clause


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5_400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3_600:.2g} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"
