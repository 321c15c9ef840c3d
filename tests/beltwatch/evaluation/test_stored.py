import json

from agent import codec
from beltwatch.evaluation.stored import STUDY, stored_board
from beltwatch.evaluation.trials import run_task
from beltwatch.site import no_site


def rounded(outcome):
    """Processors differ in the last digit of a confidence."""
    return json.loads(json.dumps(codec.dump(outcome)), parse_float=lambda text: round(float(text), 8))


def test_the_result_that_compare_opens_on_is_what_todays_agent_gives():
    tasks, stored = list(STUDY.tasks(no_site())), [rounded(each) for each in stored_board().outcomes]
    assert len(stored) == len(tasks)
    for task in tasks:
        if task.trial.name == "reference-jam":
            assert rounded(run_task(task)) in stored, "Run `make compare`."
