"""The Compare page's charts."""

from collections.abc import Sequence
from itertools import cycle

from agent import durations
from beltwatch.evaluation.scores import Score
from pages.runtime import viewer
from pages.widgets.chart import BLUE, GREY, INK, ORANGE, chart

HEIGHT = 300
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star", "triangle-down", "x")
DASHES = ("solid", "dash", "dot")
TIME_TICKS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 7_200, 36_000)
NO_CASES = "These scenarios hold no fault to score."
CLEAR = "rgba(128, 136, 146, 0.06)"


def accuracy_chart(scores: Sequence[Score]) -> None:
    traces = []
    for score, symbol in zip(scores, cycle(SYMBOLS)):
        share = score.share("top1")
        if share.value is None:
            continue
        low, high = share.interval
        point = {
            "name": score.name,
            "x": [score.tokens],
            "y": [share.value],
            "error_y": {"array": [high - share.value], "arrayminus": [share.value - low], "thickness": 1.2},
            "mode": "markers",
            "marker": {"size": 11, "symbol": f"{symbol}-open", "line": {"width": 2}},
            "hovertemplate": "%{fullData.name}: %{y:.1%} right, %{x:,} tokens<extra></extra>",
        }
        traces.append(point)
    x_title = "tokens, estimated" if any(score.tokens_estimated for score in scores) else "tokens"
    layout = {
        "xaxis": {"rangemode": "tozero", "tickformat": "~s", "title": {"text": x_title}},
        "yaxis": {"range": [-0.05, 1.05], "tickformat": ".0%"},
        "showlegend": True,
    }
    note = "Right cause first, with 95% intervals"
    chart(traces, layout, key="accuracy", title="Accuracy against tokens", note=note, empty=NO_CASES, height=HEIGHT)


def learning_chart(scores: Sequence[Score]) -> None:
    traces = [
        {
            "name": score.name,
            "x": [f"{stretch.first}-{stretch.last}" for stretch in score.learning.curve],
            "y": [stretch.top1.value for stretch in score.learning.curve],
            "mode": "lines+markers",
            "line": {"width": 2, "dash": dash},
            "marker": {"size": 7, "symbol": symbol},
            "hovertemplate": "%{fullData.name}, faults %{x}: %{y:.0%} right<extra></extra>",
        }
        for score, symbol, dash in zip(scores, cycle(SYMBOLS), cycle(DASHES))
    ]
    layout = {
        "xaxis": {"type": "category", "title": {"text": "faults, in the order that they came"}},
        "yaxis": {"range": [-0.03, 1.03], "tickformat": ".0%"},
        "showlegend": True,
    }
    chart(traces, layout, key="learning-curve", title="Learning curve", note="Right cause first", height=HEIGHT + 60)


def time_chart(scores: Sequence[Score]) -> None:
    """Box plots of the time to the right cause. The axis is logarithmic, since that takes from seconds to hours."""
    traces = [
        {
            "type": "box",
            "name": score.name,
            "x": [max(1, round(seconds)) for seconds in score.seconds_to_cause],
            "line": {"width": 1.2},
            "marker": {"color": BLUE, "size": 4},
            "hoverinfo": "x",
        }
        for score in scores
        if score.seconds_to_cause
    ]
    ticks = {seconds: durations.rough(seconds) for seconds in TIME_TICKS_S}
    layout = {
        "xaxis": {"type": "log", "tickvals": list(ticks), "ticktext": list(ticks.values())},
        "yaxis": {"autorange": "reversed"},
        "showlegend": False,
    }
    note, empty = "From the fault's start, in the cases that ended right", "No case ended right."
    chart(traces, layout, key="time-to-cause", title="Time to cause", note=note, empty=empty, height=HEIGHT)


def confusion_chart(score: Score) -> None:
    """The confusion matrix. A cell is shaded by its share of the row: blue if the answer is right, or else orange."""
    confusion, label = score.confusion, viewer.catalogue().label
    others = sorted({answer for row in confusion.values() for answer in row} - set(confusion))
    answers = [*confusion, *others]

    def shade(kind: str, answer: str) -> float:
        share = confusion[kind].get(answer, 0) / sum(confusion[kind].values())
        return share if answer == kind else -share

    cells = {
        "type": "heatmap",
        "x": [label(answer) for answer in answers],
        "y": [label(kind) for kind in confusion],
        "z": [[shade(kind, answer) for answer in answers] for kind in confusion],
        "text": [[str(row.get(answer, "")) for answer in answers] for row in confusion.values()],
        "texttemplate": "%{text}",
        "textfont": {"color": INK, "size": 12},
        "hovertemplate": "%{y}, answered %{x}: %{text}<extra></extra>",
        "colorscale": [[0, ORANGE], [0.5, CLEAR], [1, BLUE]],
        "zmin": -1.5,  # no share reaches the ends of the scale, where its text could not be read
        "zmax": 1.5,
        "xgap": 2,
        "ygap": 2,
        "showscale": False,
    }
    axis = {"showgrid": False, "showline": False, "fixedrange": True, "dtick": 1, "tickfont": {"color": GREY}}
    layout = {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}}
    title, note = f"Confusion matrix: {score.name}", "A row for each injected fault, a column for each last answer"
    chart([cells], layout, key="confusion", title=title, note=note, height=max(200, 130 + 26 * len(confusion)))
