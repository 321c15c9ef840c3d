"""A verified cause loses its expiry, `measured` becomes `shape`, and a fact's basis names the usual current."""

import json
import zlib
from contextlib import suppress
from math import inf
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ITEMS = sa.table("items", sa.column("id"), sa.column("body", sa.JSON()), sa.column("expires_t"))
BASIS = "{rated_amps:g} A, {length_m:g} m, {speed_mps:g} m/s, {parcels_per_min:g} parcels/min"
DAMAGE = (LookupError, TypeError, ValueError, AttributeError, zlib.error)  # such a row is reported when it is read


def upgrade() -> None:
    connection = op.get_bind()
    usual_amps = _usual_amps(connection)
    query = sa.text("SELECT id, line, CAST(body AS TEXT) FROM items WHERE kind IN ('episode', 'fact')")
    for item_id, line, text in connection.execute(query).all():
        with suppress(*DAMAGE):
            body = json.loads(text)
            if shape := body.pop("measured", None):
                body = {"named_steps": [], "reviewed_since": False, **body, "shape": shape}
            if (basis := body.get("basis")) and "usually" not in basis:
                amps = usual_amps.get((line, basis), 0.8 * float(basis.split()[0]))
                body["basis"] = f"{basis}, usually {amps:g} A"
            expires_t = inf if _is_verified(body) else ITEMS.c.expires_t
            connection.execute(ITEMS.update().where(ITEMS.c.id == item_id).values(body=body, expires_t=expires_t))
    _upgrade_plant_episodes(connection)


def _is_verified(body: dict[str, Any]) -> bool:
    """Whether a fact counts a cause, or an episode has one from a repair, a correction or a decision."""
    review = body.get("review") or {}
    return bool(body.get("cause") or body.get("found") or body.get("named") or review.get("cause"))


def _usual_amps(connection: sa.Connection) -> dict[tuple[str, str], float]:
    """Return the usual currents by line and basis. A basis left out one that was about 80% of the rated current."""
    found = {}
    query = sa.text("SELECT line, CAST(body AS TEXT) FROM events WHERE kind = 'nameplate'")
    for line, text in connection.execute(query):
        with suppress(*DAMAGE):
            plate = json.loads(text)
            if abs(plate["usual_amps"] - 0.8 * plate["rated_amps"]) < 0.01:
                found[line, BASIS.format(**plate)] = plate["usual_amps"]
    return found


def _upgrade_plant_episodes(connection: sa.Connection) -> None:
    update = "UPDATE plant_incidents SET detail = :detail WHERE plant = :plant AND asset = :asset AND number = :number"
    for row in connection.execute(sa.text("SELECT plant, asset, number, detail FROM plant_incidents")).mappings().all():
        with suppress(*DAMAGE):
            detail = json.loads(zlib.decompress(row["detail"]))
            if episode := detail["episode"]:
                episode["shape"] = episode.pop("measured")
                connection.execute(sa.text(update), {**row, "detail": zlib.compress(json.dumps(detail).encode())})
