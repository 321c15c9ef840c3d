"""What joins the simulator and the agent: the live line, the store, evaluation, training and the command line."""

import sys
from importlib.util import find_spec
from pathlib import Path

SAFETY_NOTICE = (
    "Simulation only: never connect Beltwatch to live equipment. "
    "All advice needs a person's approval before anyone acts."
)


def _check_not_shadowed() -> None:
    """Python looks in a script's own folder first, so a person's `agent.py` would be taken for our package."""
    for name in ("agent", "sim"):
        ours, spec = Path(__file__).resolve().parent.parent / name / "__init__.py", find_spec(name)
        if spec and ours.exists() and Path(spec.origin or "").resolve() != ours:
            found = spec.origin or next(iter(spec.submodule_search_locations or ()), name)
            message = f"{found} hides Beltwatch's own package `{name}`. Rename it, or run from another folder."
            if sys.argv[:1] == ["-m"]:  # `python -m beltwatch`, whose errors are one line
                print(f"beltwatch: {message}", file=sys.stderr)
                sys.exit(2)
            raise ImportError(message)


_check_not_shadowed()
