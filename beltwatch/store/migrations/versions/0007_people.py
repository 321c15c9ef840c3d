"""People and assessments. Each stored debrief goes on the record of a guest with its trainee's name."""

import re
from typing import Any, cast

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
AFTER_THE_LABEL = re.compile(r"( near the (entry|middle|exit) eye.*| \((entry|middle|exit)\b.*)?, severity [^,]*$")
WORK = ("Acknowledged", "Shelved", "Stopped", "Pressed", "Locked", "Check:", "Repair:", "Unlocked", "Started", "Named")


def upgrade() -> None:
    people = op.create_table(
        "people",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("code", sa.Text()),
        sqlite_autoincrement=True,
    )
    for table, key in (("open_drills", "line"), ("assessments", "name")):
        op.create_table(
            table, sa.Column(key, sa.Text(), primary_key=True), sa.Column("body", sa.JSON(), nullable=False)
        )
    op.create_table(
        "sittings",
        sa.Column("id", ROW_ID, primary_key=True),
        sa.Column("assessment", sa.JSON(), nullable=False),
        sa.Column("exam", sa.Boolean(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("line", sa.Text()),
        sa.Column("person", sa.BigInteger()),
        sa.Column("ended", sa.Boolean(), nullable=False),
    )
    op.add_column("classes", sa.Column("memory", sa.Text()))
    op.add_column("seats", sa.Column("person", sa.BigInteger()))
    op.add_column("seats", sa.Column("by_code", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("drills", sa.Column("person", sa.BigInteger()))
    op.add_column("drills", sa.Column("sitting", sa.BigInteger()))
    op.add_column("drills", sa.Column("step", sa.Integer()))
    op.create_index("ix_drills_person", "drills", ["person"])
    _give_to_people(op.get_bind(), people)


def _give_to_people(connection: sa.Connection, people: sa.Table) -> None:
    drills = sa.table("drills", sa.column("id"), sa.column("debrief", sa.JSON()), sa.column("person"))
    seats = sa.table("seats", sa.column("line"), sa.column("trainee"), sa.column("person"))
    ids: dict[str, int] = {}

    def person(name: str) -> int:
        if name.casefold() not in ids:
            added = people.insert().values(name=name.replace("\0", " "))
            ids[name.casefold()] = cast(tuple[int], connection.execute(added).inserted_primary_key)[0]
        return ids[name.casefold()]

    for row_id, debrief in connection.execute(sa.select(drills.c.id, drills.c.debrief).order_by("id")).all():
        owner = None if debrief["trainee"] == "nobody" else person(debrief["trainee"])
        connection.execute(drills.update().where(drills.c.id == row_id).values(person=owner, debrief=_told(debrief)))
    for line, trainee in connection.execute(sa.select(seats.c.line, seats.c.trainee)).all():
        if trainee:
            connection.execute(seats.update().where(seats.c.line == line).values(person=person(trainee)))


def _told(debrief: dict[str, Any]) -> dict[str, Any]:
    """With two things that only its timeline said: which faults struck, and whether the trainer did all the work."""
    timeline = debrief["timeline"]
    faults = [AFTER_THE_LABEL.sub("", each["text"]) for each in timeline if each["lane"] == "True fault"]
    workers = [each["who"] for each in timeline if each["lane"] == "People" and each["text"].startswith(WORK)]
    is_demonstration = workers and all(who.rpartition(", ")[2] == "trainer" for who in workers)
    shown_by = workers[0].removesuffix(", trainer") if is_demonstration else ""
    return debrief | {"faults": list(dict.fromkeys(faults)), "demonstrated_by": shown_by}
