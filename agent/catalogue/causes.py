"""Each cause in words, for people and for a model."""

from dataclasses import dataclass

from sim.events import CheckName


@dataclass(frozen=True, slots=True)
class Cause:
    label: str  # in lower case, to stand inside a sentence
    signature: str  # terse: every prompt carries all twelve
    check: CheckName  # the field check that settles it
    steps: tuple[str, ...]  # the playbook, once the line is stopped and locked out
    repair: str


CATALOGUE: dict[str, Cause] = {
    "jam": Cause(
        "jam",
        "current up in seconds, later parcels held at one eye",
        CheckName.WALK_LINE,
        (
            "Walk the line and find where the parcels are held.",
            "Remove the caught parcel and any strapping or debris.",
            "Inspect the belt, guides and bed there for damage or a snag.",
        ),
        "Clear the jam",
    ),
    "belt_slip": Cause(
        "belt slip",
        "speed low, current flat or lower, transits longer",
        CheckName.BELT_TENSION,
        (
            "Measure the belt tension.",
            "Inspect the drive pulley's lagging for wear, oil or water.",
            "Clean the pulley, then tension and track the belt.",
        ),
        "Tension the belt",
    ),
    "belt_break": Cause(
        "broken belt",
        "speed zero, current steps down",
        CheckName.WALK_LINE,
        (
            "Walk the line and find the break.",
            "Release the take-up and unload the parcels.",
            "Splice or replace the belt, then tension and track it.",
        ),
        "Splice the belt",
    ),
    "overload": Cause(
        "overload",
        "current climbs over one transit, flow normal",
        CheckName.WEIGH_PARCELS,
        (
            "Weigh a sample of the parcels against their usual weight.",
            "Take the heavy parcels off and have upstream lighten the feed.",
            "Let the motor cool before restarting.",
        ),
        "Lighten the load",
    ),
    "bearing_wear": Cause(
        "bearing wear",
        "current creeps up over hours, even when empty",
        CheckName.BEARING_TEMPERATURE,
        (
            "Take the temperature of the pulley and motor bearings.",
            "Turn the pulleys by hand, feeling for roughness or play.",
            "Replace the worn bearing and check its alignment and grease.",
        ),
        "Replace the bearing",
    ),
    "sensor_dirty": Cause(
        "dirty eye",
        "one eye dwells longer, chatters, then blocks; current normal",
        CheckName.LIGHT_MARGIN,
        (
            "Read the eye's light margin.",
            "Clean its lens and reflector, and realign them.",
            "Read the margin again and test the eye with a parcel.",
        ),
        "Clean the eye",
    ),
    "sensor_stuck": Cause(
        "stuck eye",
        "one eye frozen on or off, the others keep counting",
        CheckName.LIGHT_MARGIN,
        (
            "Break the beam and see whether the eye's output follows.",
            "Inspect its cable and connector.",
            "Replace the eye and test it with a parcel.",
        ),
        "Replace the eye",
    ),
    "downstream_blockage": Cause(
        "downstream blockage",
        "exit eye blocks first, then current climbs",
        CheckName.ASK_DOWNSTREAM,
        (
            "Ask downstream why it is not taking parcels.",
            "Clear the discharge and space out the queue.",
            "Wait for downstream to say that it is ready.",
        ),
        "Clear the discharge",
    ),
    "upstream_starvation": Cause(
        "upstream starvation",
        "entry goes quiet, current decays over one transit",
        CheckName.ASK_UPSTREAM,
        (
            "Ask upstream why it is not sending parcels.",
            "Look for parcels held at the infeed.",
            "Agree with upstream when the feed will resume.",
        ),
        "Restore the feed",
    ),
    "undervoltage": Cause(
        "undervoltage",
        "current steps up at once, flow stays normal",
        CheckName.SUPPLY_VOLTAGE,
        (
            "Have an electrician read the supply voltage against the nameplate.",
            "Look for a loose terminal or a new load on the same feeder.",
            "Restore the supply and let the motor cool.",
        ),
        "Restore the supply",
    ),
    "phase_loss": Cause(
        "lost phase",
        "current steps to 1.7x, trips, will not restart",
        CheckName.PHASE_CURRENTS,
        (
            "Do not try to restart: a motor on two phases burns out.",
            "Have an electrician test the fuses, contactor and terminals of each phase.",
            "Restore the phase and test the windings' insulation.",
        ),
        "Restore the phase",
    ),
    "estop_wiring": Cause(
        "E-stop wiring fault",
        "stop with no precursor; one channel only, or brief",
        CheckName.CIRCUIT_TEST,
        (
            "Make sure that nobody pressed the E-stop and nobody is in danger.",
            "Have an electrician test both channels. Never bridge one.",
            "Repair the wire or contact, then test every E-stop on the line.",
        ),
        "Repair the E-stop circuit",
    ),
}
