"""Lines, faults and operators drawn at random, as varied as real ones."""

from collections.abc import Mapping
from functools import partial
from math import exp, log
from random import Random
from typing import Any

from sim.effects import FORMS, ON_THE_MOTOR_ALONE, Effect, FaultForm
from sim.events import DAY_S
from sim.kinds import FAULTS, FaultRow
from sim.scenario import FaultPlan, OperatorPlan
from sim.spec import OPTIONAL_ALARMS, LineSpec

# Whole families of line that the reasoner is never fitted on, so that they test it fairly.
LEFT_OUT = ("long", "sparse", "interlocked-drive")
INTERMITTENT = 0.1
DRAG_STAGE_S = (30, 400)
LONGEST_RAMP_S = 3_600.0
_GRADED = ON_THE_MOTOR_ALONE | {Effect.DRAG, Effect.SLIP, Effect.DIM_EYE}


def steady_line(rng: Random) -> LineSpec:
    """A random line with evenly spaced parcels."""
    return LineSpec(
        rated_amps=round(rng.uniform(4, 40), 1),
        length_m=round(rng.uniform(12, 60), 1),
        speed_mps=round(rng.uniform(0.5, 2), 2),
        parcels_per_min=round(rng.uniform(10, 30), 1),
        noise=round(rng.uniform(0.5, 2), 2),
    )


def hub_line(rng: Random, family: str | None = None) -> LineSpec:
    """A random hub line, of the given family in `LEFT_OUT`, or else of none of those families."""
    between = partial(_between, rng)
    speed_mps, lull_s, usual_load = between(0.6, 2), between(30, 200), between(0.55, 0.85)
    rated_amps = round(rng.uniform(2.5, 30), 1)
    no_load_share = between(0.8, 0.95) if rng.random() < 0.6 else between(0.45, 0.8)
    variable, interlocked = rng.choices([(False, False), (True, False), (False, True)], [4, 4, 1.5])[0]
    if family == "interlocked-drive":
        variable = interlocked = True
    line: dict[str, Any] = {
        "traffic": "hub",
        "rated_amps": rated_amps,
        "length_m": between(60, 100) if family == "long" else between(12, 50),
        "speed_mps": speed_mps,
        "parcels_per_min": between(4, 8) if family == "sparse" else between(10, min(40, 35 * speed_mps)),
        "noise": between(0.5, 2.5),
        "middle_eye": between(0.38, 0.62),
        "waves": between(0, 0.7),
        "lull_every_s": between(400, 2_000),
        "lull_s": lull_s,
        "weight_spread": between(0.3, 1),
        "length_spread": between(0.15, 0.6),
        "double_pulses": between(0, 0.15),
        "drive": "variable_speed" if variable else "on_line",
        "usual_load": usual_load,
        "no_load_share": no_load_share,
        "idle_share": between(0.6, 0.92),
        "queue_friction": round(_log_uniform(rng, 0.7, 1 / (1 - no_load_share)), 2),  # most where parcels roll
        "warm_up": between(0, 0.12),
        "mains_drift": between(0, 0.035),
        "nameplate_error": between(-0.2, 0.2),
        "underspeed": between(0.7, 0.9),
        "alarm_delay_s": float(rng.randint(2, 15)),
        "eye_timeout_s": float(round(max(3.0, rng.uniform(3, 12) / speed_mps))),
        "trip_current": between(1.7, 3),
        "relay_class": float(rng.choice((10, 20, 30))),
        "phase_sensitive": rng.random() < 0.5,
        "infeed_interlock": rng.random() < 0.4,
        "discharge_interlock": interlocked,
        "stop_clears_alarms": rng.random() < 0.5,
    }
    if rng.random() < 0.3:  # a limit set close enough for the heaviest moments to reach it
        line["high_amps"] = round(rated_amps * max(usual_load * 1.45, rng.uniform(0.95, 1.1)), 2)
    if rng.random() < 0.3:  # and one that a lull reaches
        line["no_infeed_s"] = float(round(max(60.0, lull_s * rng.uniform(0.7, 2))))
    if rng.random() < 0.1:  # and one that an empty belt reaches
        line["low_amps"] = round(rated_amps * usual_load * no_load_share * 1.01, 2)
    return LineSpec(**line)


def stop_start_line(rng: Random) -> LineSpec:
    """A random line whose PLC stops it on faults, and that sleeps, holds, indexes or changes its speed when healthy."""
    between = partial(_between, rng)
    base = hub_line(rng) if rng.random() < 0.8 else steady_line(rng)
    line = base.model_dump(exclude_defaults=True) | {
        "discharge_interlock": False,
        "without_alarms": [code for code in OPTIONAL_ALARMS if rng.random() < 0.25],
        "one_fault_bit": rng.random() < 0.3,
        "waiting_raises_alarms": rng.random() < 0.4,
        "amps_step": rng.choice((0.01, 0.05, 0.1)),
        "mps_step": rng.choice((0.001, 0.01, 0.02)),
        "deadband": between(0.003, 0.015) if rng.random() < 0.5 else 0.0,
        "filter_s": between(0.5, 3) if rng.random() < 0.5 else 0.0,
        "ammeter_on_lost_phase": rng.random() < 0.25,
    }
    if rng.random() < 0.8:
        line["stop_on_jam_s"] = between(0, 5)
    if rng.random() < 0.7:
        line["stop_on_underspeed_s"] = between(0, 10)
    if rng.random() < 0.6:
        line["sleep_after_s"] = between(5, 60)
    if rng.random() < 0.7:
        line |= {"break_every_s": between(1_800, 7_200), "break_s": between(120, 360)}
    if rng.random() < 0.7:
        line["when_blocked"] = "hold"
        # Only a belt that hardly feels its load is built to run on under a queue.
        if (base.no_load_share or 0.0) > 0.8 and rng.random() < 0.6:
            line["when_blocked"] = "accumulate"
        line |= {"next_busy_every_s": between(240, 1_200), "next_busy_s": round(_log_uniform(rng, 10, 120))}
    if base.drive == "variable_speed" and rng.random() < 0.3:
        line |= {"index_run_s": between(20, 45), "index_rest_s": between(4, 20)}
    if base.drive == "variable_speed" and rng.random() < 0.6:
        line["setpoints"] = [between(0.45, 0.7), between(0.75, 0.9), 1.0]
        line["setpoint_every_s"] = between(600, 2_400)
        line |= {"current_follows_speed": between(0, 0.7), "reports_setpoint": rng.random() < 0.5}
    return LineSpec(**line)


def any_ramp_s(rng: Random) -> float:
    return 0.0 if rng.random() < 0.2 else float(round(_log_uniform(rng, 3, LONGEST_RAMP_S)))


def drag_stage_s(rng: Random) -> float:
    return float(rng.randint(*DRAG_STAGE_S))


def varied_fault(
    rng: Random,
    kind: str,
    at_s: float,
    line: LineSpec,
    *,
    any_ramp: bool,
    mildest: float,
    rows: Mapping[str, FaultRow] = FAULTS,
) -> FaultPlan:
    """A random fault of this kind.

    `mildest` is the least severity of a fault that comes in degrees. With `any_ramp`, it builds up at any pace,
    and may come and go.
    """
    effects = rows[kind].effects
    form = rng.choice([None, *(form for form, effect in FORMS.items() if effect in effects)])
    least = 0.3 if _GRADED.isdisjoint(effects) else mildest
    plan: dict[str, Any] = {"form": form, "severity": round(rng.uniform(least**0.5, 1) ** 2, 3)}
    if Effect.HOLD in effects and rng.random() < 0.6:
        plan["offset_m"] = round(rng.uniform(-0.22, 0.22) * line.length_m, 1)
    if Effect.HOLD in effects and form is None:
        plan["hold_after_s"] = drag_stage_s(rng)
    if form is FaultForm.STALL:
        plan["ramp_s"] = float(rng.randint(2, 60))
    if any_ramp:
        plan |= {
            "ramp_s": any_ramp_s(rng),
            "intermittent": Effect.PART_BELT not in effects and rng.random() < INTERMITTENT,
        }
    return FaultPlan(kind=kind, at_s=at_s, **plan)


def varied_operator(rng: Random) -> OperatorPlan:
    """A random operator, who stops the line early, late or not at all."""
    never_s = float(DAY_S) if rng.random() < 0.15 else 0.0
    return OperatorPlan(
        estop_after_s=max(never_s, round(_log_uniform(rng, 30, 400), 0)),
        patience_s=max(never_s, round(_log_uniform(rng, 120, 900), 0)),
        stops_with=rng.choice(("estop", "stop")),
    )


def retrying_operator(rng: Random) -> OperatorPlan:
    """A random operator who resets and restarts a tripped line several times before calling maintenance."""
    retries = {"retries": rng.randint(2, 5), "retry_after_s": float(rng.randint(15, 90))}
    return varied_operator(rng).model_copy(update=retries)


def _between(rng: Random, low: float, high: float) -> float:
    return round(rng.uniform(low, high), 3)


def _log_uniform(rng: Random, low: float, high: float) -> float:
    return exp(rng.uniform(log(low), log(high)))
