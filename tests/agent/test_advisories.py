from dataclasses import replace

import pytest

from agent.guardrails import unsafe_advice
from agent.reasoners.advisories import MAKE_SAFE, advise, steps_for
from agent.verdicts import UNKNOWN, Opinion, Stage
from sim.events import CheckName
from tests.support.alarms import agent_for, jam, turns
from tests.support.catalogue import CATALOGUE


def test_advice_begins_at_emerging_and_carries_its_readings_evidence_and_rivals():
    first, second, _ = (advise(turn.verdict, turn.context) for turn in turns(agent_for(), jam()))
    assert first is None
    assert (second.cause, second.stage) == ("jam", Stage.EMERGING)
    assert (15.2, 12) in [(each.value, each.limit) for each in second.readings]
    assert [each[:8] for each in second.evidence] == ["08:00:00", "08:05:00"]
    assert second.rivals and "jam" not in [each.cause for each in second.rivals]


@pytest.mark.parametrize("cause", [*CATALOGUE.causes, UNKNOWN])
def test_steps_make_the_line_safe_before_any_work_on_it_and_pass_the_guardrails(cause):
    for check in (None, *CheckName):
        steps = steps_for(CATALOGUE, Opinion(Stage.EMERGING, cause, 0.6, "", check=check))
        asks_a_neighbour = cause in ("downstream_blockage", "upstream_starvation")
        assert steps.index(MAKE_SAFE) == asks_a_neighbour
        assert steps[0].startswith("Ask ") == asks_a_neighbour
        assert len(steps) > 2
        assert [step for step in steps if unsafe_advice(step)] == []


def test_more_confidence_is_the_same_diagnosis_and_another_cause_is_not():
    _, emerging, confirmed = (advise(turn.verdict, turn.context) for turn in turns(agent_for(), jam()))
    assert confirmed.same_diagnosis(emerging)
    other = replace(confirmed, cause="overload")
    assert not other.same_diagnosis(emerging)
    assert other.changes_from(emerging)[0].startswith("Diagnosis: was jam")


@pytest.mark.parametrize(("check", "added"), [(CheckName.WALK_LINE, 0), (CheckName.SUPPLY_VOLTAGE, 1)])
def test_the_suggested_check_is_a_step_of_its_own_only_where_the_playbook_lacks_it(check, added):
    steps = steps_for(CATALOGUE, Opinion(Stage.EMERGING, "jam", 0.6, "", check=check))
    assert steps.count("Confirm the cause: read supply voltage.") == added
    assert len(steps) == len(CATALOGUE.causes["jam"].steps) + 2 + added
