import pytest

from beltwatch.live.controls import NewRun
from sim.commands import Inject, RemoveFault


@pytest.mark.parametrize("seed", [1, 2])
def test_a_fault_soon_after_the_sidebars_repair_has_its_own_incident(crank, seed):
    line = crank()
    line.do(NewRun(1, seed=seed))
    line.wait(120)
    line.do(Inject("downstream_blockage"))
    blockage = line.wait(40).agent.verdict
    line.do(RemoveFault(1))
    line.wait(15)
    line.do(Inject("phase_loss"))
    lost_phase = line.wait(240).agent.verdict
    assert blockage.opinion.cause == "downstream_blockage"
    assert lost_phase.incident == blockage.incident + 1
    assert lost_phase.opinion.cause == "phase_loss"
