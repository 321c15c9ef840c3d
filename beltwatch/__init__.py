"""What joins the simulator and the agent: the live line, the store, evaluation, training and the command line."""

import sys
from importlib.util import find_spec
from pathlib import Path

SAFETY_NOTICE = (
    "Simulation only: never connect Beltwatch to live equipment. "
    "All advice needs a person's approval before anyone acts."
)


def _shadowing(name: str, own_file: str) -> str | None:
    """A message if importing `name` would find someone else's module, which lacks `own_file`; otherwise None.

    Python looks in a script's own folder first, so a person's `agent.py` would be taken for our package.
    """
    spec = find_spec(name)
    if spec is None or (spec.origin and (Path(spec.origin).parent / own_file).exists()):
        return None
    found = spec.origin or next(iter(spec.submodule_search_locations or ()), name)
    return f"{found} hides Beltwatch's own `{name}`. Rename it, or run from another folder."


if _problem := _shadowing("agent", "catalogue/conveyor.toml") or _shadowing("sim", "faults.toml"):
    if sys.argv[:1] == ["-m"]:  # `python -m beltwatch`, whose errors are one line
        print(f"beltwatch: {_problem}", file=sys.stderr)
        sys.exit(2)
    raise ImportError(_problem)
