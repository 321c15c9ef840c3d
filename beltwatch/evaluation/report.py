"""A comparison as one HTML file, in words for someone who was not there."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from agent.catalogue import Catalogue
from agent.ledger import BUILT_IN
from agent.memory.strategy import STRATEGIES
from agent.reasoners import REASONERS
from beltwatch.evaluation.learning import LATE_FROM
from beltwatch.evaluation.playing import CHECKS_AN_INCIDENT
from beltwatch.evaluation.scores import Score, Scoreboard
from beltwatch.evaluation.suites import SUITES
from beltwatch.reports.html import render

BASELINE = "incident"  # the open incident alone: what is gained over it was gained from earlier incidents
NAMED = 3  # the best of the others; the table has them all


def findings(scores: Sequence[Score]) -> list[str]:
    """What these scores show, and no more."""
    if not scores[0].cases:
        return [
            f"{each.name}: {each.total('false_incidents')} false incidents, with no fault to find." for each in scores
        ]
    best, *others = sorted(scores, key=lambda each: (-each.share("top1").hits, -(each.time_right or 0), each.tokens))
    share, tied = best.share("top1"), [each for each in others if each.share("top1") == best.share("top1")]
    how_often = f"{'most often: ' * bool(others)}in {share.hits} of {share.of} faults ({share})"
    sentences = [
        f"{', '.join(each.name for each in (best, *tied))} {'each ' * bool(tied)}ended on the right cause {how_often}. "
        f"{best.name} had the right cause for {best.time_right or 0:.0%} of the time, and used {best.tokens:,} tokens."
    ]
    if level := [
        each.name for each in others if each not in tied and each.share("top1").interval[1] >= share.interval[0]
    ]:
        sentences.append(f"There are too few cases to tell that from {', '.join(level)}: the 95% intervals overlap.")
    for baseline in (each for each in scores if each.memory == BASELINE):
        sentences += _against(baseline, [each for each in scores if each.reasoner == baseline.reasoner])
    return sentences


def study_html(board: Scoreboard, catalogue: Catalogue) -> str:
    modes = {
        f"With field checks (at most {CHECKS_AN_INCIDENT} an incident)": board.scores(),
        "From the signals alone": board.scores(checks=False),
    }
    reasoners = {
        name: "Beltwatch's own reasoner, which weighs evidence by Bayes' rule and is not a language model"
        if name == BUILT_IN
        else "a plug-in that runs beside Beltwatch"
        if name in REASONERS
        else "a language model; a question that it could not answer counts as its miss"
        for name in board.reasoners
    }
    memories = {each.memory: _about(each.memory) for each in board.scores()}
    return render(
        "study.html",
        board=board,
        modes=modes,
        findings=findings,
        memories=memories,
        reasoners=reasoners,
        suites={name: SUITES[name] for name in board.study.names if name in SUITES},
        label=catalogue.label,
        made=f"{datetime.now(UTC):%Y-%m-%d} by Beltwatch {version('beltwatch')}",
    )


def _about(memory: str) -> str:
    name, _, without = memory.partition(" without ")
    return (
        f"{name}, with its {without} memory switched off"
        if without and name in STRATEGIES
        else STRATEGIES[memory].about
    )


def _against(baseline: Score, scores: Sequence[Score]) -> list[str]:
    if baseline.learning.longest < LATE_FROM:
        return ["No run had enough faults to show what is learned from earlier incidents; the learning suite does."]
    late = baseline.learning.late
    others = sorted((each for each in scores if each is not baseline), key=lambda each: each.learning.late.top1.misses)
    errors = (
        f"From fault {LATE_FROM} on, {baseline.name}, which remembers nothing of earlier incidents, made "
        f"{late.top1.misses} errors in {late.top1.of} faults; {late.catalogue.misses} were on causes in the catalogue."
    )
    return [errors] + [
        f"On the same faults, {each.name} made {own.top1.misses} errors ({own.catalogue.misses} on those causes)."
        for each in others[:NAMED]
        for own in [each.learning.late]
    ]
