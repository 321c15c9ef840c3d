"""What joins the simulator and the agent: the live line, the store, evaluation, training and the command line."""

SAFETY_NOTICE = (
    "Simulation only: never connect Beltwatch to live equipment. "
    "All advice needs a person's approval before anyone acts."
)
