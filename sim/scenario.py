"""Scenario files: a line, the faults that strike it, and what people do. Times count from the start of the run."""

import codecs
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, model_serializer, model_validator

from sim.commands import COMMANDS, Command, Inject, command_from_json, command_to_json
from sim.effects import FORMS, Effect, FaultForm
from sim.events import Place
from sim.kinds import FAULTS, FaultRow, kinds_with
from sim.spec import Flag, LineSpec, ScenarioTable, number, one_of, seconds

MAX_FILE_BYTES = 1_000_000
MAX_FAULTS = 10_000
SHOWN_CHARS = 40
BUILT_IN = files("sim") / "scenarios"
REFERENCE = "reference-jam"  # the one that the demo plays, and that menus offer first
SAMPLER = (REFERENCE, "sensor-dirty", "belt-slip", REFERENCE, "downstream-blockage", "overload")  # a sample log's


class ScenarioError(ValueError):
    """The message names the file, the key and what is allowed."""


class FaultPlan(ScenarioTable):
    kind: Annotated[str, Field(min_length=1, max_length=60, description=f"one of {', '.join(FAULTS)}")]
    at_s: Annotated[float, seconds()] = 0.0
    severity: Annotated[float, number(0, 1)] = 0.5
    ramp_s: Annotated[float | None, seconds()] = None
    where: Annotated[Place | None, one_of(*Place)] = None
    intermittent: Flag = False
    hold_after_s: Annotated[float | None, seconds()] = None
    stuck: Annotated[Literal["on", "off"] | None, one_of("on", "off")] = None
    form: Annotated[FaultForm | None, one_of(*FaultForm)] = None
    offset_m: Annotated[float | None, number(-100, 100, "a number of metres")] = None
    lasts_s: Annotated[float | None, seconds(1)] = None
    every_s: Annotated[float | None, seconds(60)] = None
    effects: Annotated[
        dict[Effect, Annotated[float, Field(gt=0, le=2)]] | None,
        Field(min_length=1, description=f"a table of sizes over 0 and up to 2, from {', '.join(Effect)}"),
    ] = None  # for a kind of the scenario's own

    @property
    def row(self) -> FaultRow:
        return FaultRow(effects=self.effects) if self.effects else FAULTS[self.kind]

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if self.effects and (self.kind in FAULTS or not self.kind.isprintable()):
            raise ValueError("effects is allowed only where kind is a name of your own, on one line")
        if not self.effects and self.kind not in FAULTS:
            kinds, own = ", ".join(FAULTS), "a kind of your own needs effects"
            raise ValueError(f"kind must be one of {kinds}, not {repr(self.kind)[:SHOWN_CHARS]}; {own}")
        effects = self.row.effects
        if self.intermittent and Effect.PART_BELT in effects:
            raise ValueError(f"intermittent must be false for {self.kind}: a parted belt stays parted")
        needs = {"hold_after_s": Effect.HOLD, "offset_m": Effect.HOLD, "stuck": Effect.FREEZE_EYE}
        for key, effect in (needs | ({"form": FORMS[self.form]} if self.form else {})).items():
            if getattr(self, key) is not None and effect not in effects:
                said = f'form = "{self.form}"' if key == "form" else key
                raise ValueError(f"{said} is allowed only where kind is {' or '.join(kinds_with(effect))}")
        return self

    @classmethod
    def injected(cls, command: Inject) -> "FaultPlan":
        """The command as a plan whose `at_s` is its delay. Raises ScenarioError."""
        values = command_to_json(command)
        del values["do"]
        values["at_s"] = values.pop("delay_s")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise ScenarioError(_explain(error, cls).replace("at_s", "delay_s")) from None

    def count(self, duration_s: float) -> int:
        """How many times it strikes in a run of this length."""
        return max(1, int(-((self.at_s - duration_s) // self.every_s))) if self.every_s else 1


class OperatorPlan(ScenarioTable):
    present: Flag = True
    acknowledge_after_s: Annotated[float, seconds()] = 15.0
    estop_after_s: Annotated[float, seconds()] = 120.0
    patience_s: Annotated[float, seconds()] = 600.0
    retry_after_s: Annotated[float, seconds()] = 60.0
    stops_with: Annotated[Literal["estop", "stop"], one_of("estop", "stop")] = "estop"
    repair_s: Annotated[float, seconds()] = 240.0


class TimedCommand(ScenarioTable):
    """A command at a set time. In a file its keys stand beside `at_s`: `do = "stop"`."""

    at_s: Annotated[float, seconds()]
    command: Command

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, values: Any) -> Any:
        if not isinstance(values, dict) or isinstance(values.get("command"), Command):
            return values
        record = {key: value for key, value in values.items() if key != "at_s"}
        return {key: values[key] for key in values.keys() & {"at_s"}} | {"command": _read_command(record)}

    @model_serializer
    def _flatten(self) -> dict[str, Any]:
        return {"at_s": self.at_s} | command_to_json(self.command)


class Scenario(ScenarioTable):
    duration_s: Annotated[float, seconds(1)]
    description: Annotated[str, Field(max_length=500, description="text of at most 500 characters")] = ""
    line: Annotated[LineSpec, Field(description="a table, written [line]")] = LineSpec()
    operator: Annotated[OperatorPlan, Field(description="a table, written [operator]")] = OperatorPlan()
    faults: Annotated[tuple[FaultPlan, ...], Field(description="a list of tables, each written [[faults]]")] = ()
    actions: Annotated[tuple[TimedCommand, ...], Field(description="a list of tables, each written [[actions]]")] = ()

    @model_validator(mode="after")
    def _fits_the_run(self) -> Self:
        for place, fault in enumerate(self.faults, 1):
            if fault.at_s >= self.duration_s:
                raise ValueError(f"faults[{place}].at_s must be less than duration_s, which is {self.duration_s:g}")
        for place, action in enumerate(self.actions, 1):
            if action.at_s > self.duration_s:
                raise ValueError(f"actions[{place}].at_s must be at most duration_s, which is {self.duration_s:g}")
        if sum(fault.count(self.duration_s) for fault in self.faults) > MAX_FAULTS:
            raise ValueError(f"faults must strike at most {MAX_FAULTS:,} times in all; raise every_s")
        return self

    def to_toml(self) -> str:
        """Text that `parse_scenario` reads back to an equal scenario."""
        return tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True))


TABLES: dict[str, type[ScenarioTable]] = {
    "line": LineSpec,
    "operator": OperatorPlan,
    "faults": FaultPlan,
    "actions": TimedCommand,
}


def scenario_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in BUILT_IN.iterdir() if entry.name.endswith(".toml"))


def load_scenario(name_or_path: str | Path) -> Scenario:
    """A built-in scenario by name, or a TOML file. Raises ScenarioError."""
    name = str(name_or_path)
    if isinstance(name_or_path, str) and (built_in := name.replace("_", "-")) in scenario_names():
        return parse_scenario((BUILT_IN / f"{built_in}.toml").read_bytes(), name)
    try:
        with Path(name).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, ValueError):
        known = ", ".join(scenario_names())
        raise ScenarioError(f"{name}: there is no such file or built-in scenario. Built in: {known}.") from None
    except OSError as error:
        raise ScenarioError(f"{name}: cannot be read: {error.strerror}.") from None
    return parse_scenario(content, name)


def parse_scenario(toml_text: str | bytes, source: str = "scenario") -> Scenario:
    """Raises ScenarioError, whose message begins with `source`."""
    if len(toml_text) > MAX_FILE_BYTES:
        raise ScenarioError(f"{source}: too large; a scenario may have {MAX_FILE_BYTES:,} bytes.")
    try:
        return Scenario.model_validate(tomllib.loads(_as_text(toml_text)))
    except ValidationError as error:
        raise ScenarioError(f"{source}: {_explain(error, Scenario)}") from None
    except UnicodeError:
        raise ScenarioError(f"{source}: not text; save it as UTF-8.") from None
    except RecursionError:
        raise ScenarioError(f"{source}: not valid TOML: nested too deeply.") from None
    except ValueError as error:
        raise ScenarioError(f"{source}: not valid TOML: {error}.") from None


def _as_text(content: str | bytes) -> str:
    """Whatever an editor on any system saved, as the plain text that the TOML parser wants."""
    text = content if isinstance(content, str) else _decode(content)
    return text.lstrip("\ufeff").replace("\N{NO-BREAK SPACE}", " ").replace("\r\n", "\n").replace("\r", "\n")


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    if b"\0" in content[:2]:
        return content.decode("utf-16-be" if content[0] == 0 else "utf-16-le")
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        return content.decode("cp1252")


def _read_command(record: Mapping[str, Any]) -> Command:
    try:
        command = command_from_json(record)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{problem['loc'][0]}: {problem['msg'].lower()}") from None
    allowed = ["at_s", "do", *(field.name for field in fields(COMMANDS[record["do"]]))]
    if unknown := sorted(record.keys() - set(allowed)):
        raise ValueError(f"{unknown[0][:SHOWN_CHARS]} is not a key here. Allowed: {', '.join(allowed)}")
    if isinstance(command, Inject):
        FaultPlan.injected(command)
    return command


def _explain(error: ValidationError, root: type[ScenarioTable]) -> str:
    """The first problem, in the file's own words. A misspelt key comes before the missing key that it causes."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    steps = problem["loc"]
    path = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step[:SHOWN_CHARS]}" for step in steps)[1:]
    if problem["type"] == "value_error":
        return f"{path}{'.' if path else ''}{problem['ctx']['error']}".rstrip(".") + "."
    keys = [step for step in steps if isinstance(step, str)][:2]
    table = TABLES[keys[0]] if len(keys) > 1 else root
    if problem["type"] == "extra_forbidden":
        return f"{path} is not a key here. Allowed: {', '.join(table.model_fields)}."
    allowed = table.model_fields[keys[-1]].description
    if problem["type"] == "missing":
        return f"{path} is missing; it must be {allowed}."
    return f"{path} must be {allowed}, not {repr(problem['input'])[:SHOWN_CHARS]}."
