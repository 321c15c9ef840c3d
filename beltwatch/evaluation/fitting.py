"""Fitting the reasoner's signatures to examples.

The runs of one cause at one place are a mixture of a few forms, found by expectation-maximisation. A form gives each
sign a chance and a mean delay, chosen from a short list of round figures so that the result can be read.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from agent.catalogue import Catalogue
from agent.catalogue.schema import Fitted, Form, Shows
from agent.catalogue.signs import TRAITS, Course, Sign, Trait
from agent.reasoners.hypotheses import COLUMNS, Floats, ripeness
from agent.reasoners.weighing import STRAY, Weighing
from beltwatch.evaluation.examples import Example
from sim.events import Place

CHANCES = np.array([0, 0.03, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
DELAYS_S = np.array([0.0, 10, 30, 60, 120, 300, 900])
MOST_FORMS = 5
EXAMPLES_A_FORM = 25
FORM_COST = 18.0  # in log-likelihood: what one more form must gain
TRIES = 3
ROUNDS = 20
SMOOTHING = 0.04  # how much of each form is taken from the cause's other runs, so that none is too sure
TRAIT_PRIOR = 4.0  # examples' worth
NAMED_FROM = 0.06
SLOPES = tuple(tenths / 10 for tenths in range(5, 14))
SHIFTS = tuple(tenths / 10 for tenths in range(-5, 8))

_TRAITS: list[Trait] = [trait for kind in TRAITS for trait in kind]
_TRAIT_AT = {trait: index for index, trait in enumerate(_TRAITS)}
_SAME_KIND = np.array([[type(a) is type(b) for b in _TRAITS] for a in _TRAITS], dtype=float)


def fit_forms(examples: Sequence[Example]) -> tuple[Form, ...]:
    """The forms that best explain some examples, which must be of one cause and one kind of record."""
    by_place: dict[Place | None, list[Example]] = defaultdict(list)
    for example in examples:
        by_place[example.place].append(example)
    forms: list[Form] = []
    usual = sum((_traits_of(example) for example in examples), np.zeros((len(COLUMNS), len(_TRAITS))))
    for place in sorted(by_place, key=[None, *Place].index):
        mixture = _Mixture(by_place[place], usual, np.random.default_rng(0))
        forms += mixture.forms(place, len(by_place[place]) / len(examples))
    return tuple(forms)


def calibrate(catalogue: Catalogue, examples: Iterable[Example]) -> Fitted:
    """Platt scaling of the leading cause's chance at each fault's last moment, to the least Brier score.

    The examples should be ones that the catalogue's forms were not fitted to.
    """
    rows = []
    for example in examples:
        last, _ = example.moments[-1]
        cause, chance = max(Weighing(catalogue, last).chances().items(), key=lambda item: item[1])
        rows.append((chance, cause == example.cause))

    def brier_score(fitted: Fitted) -> float:
        return sum((fitted.calibrated(chance) - right) ** 2 for chance, right in rows)

    return min((Fitted(slope=slope, shift=shift) for slope in SLOPES for shift in SHIFTS), key=brier_score)


def forms_by_cause(examples: Sequence[Example]) -> dict[str, Sequence[Form]]:
    causes = dict.fromkeys(example.cause for example in examples)
    return {cause: fit_forms([example for example in examples if example.cause == cause]) for cause in causes}


def as_toml(view: str, scaling: Fitted, forms: Mapping[str, Sequence[Form]]) -> str:
    """One view's part of a signatures file."""
    lines = ["", f"[{view}]", f"slope = {scaling.slope}", f"shift = {scaling.shift}"]
    for cause, own_forms in forms.items():
        for form in own_forms:
            lines += ["", f"[[{view}.forms.{cause}]]"]
            if form.place:
                lines.append(f'place = "{form.place}"')
            lines += [f"share = {form.share}", "shows = [", *map(_toml_row, form.shows), "]"]
    return "\n".join(lines) + "\n"


def _toml_row(shows: Shows) -> str:
    place = f', place = "{shows.place}"' if shows.place else ""
    traits = ", ".join(f"{trait.name.lower()} = {p}" for trait, p in shows.traits.items())
    named = f", traits = {{ {traits} }}" if traits else ""
    return f'    {{ sign = "{shows.sign.name.lower()}"{place}, p = {shows.p:g}, due_s = {shows.due_s:g}{named} }},'


def _traits_of(example: Example) -> Floats:
    """How often each sign had each trait."""
    traits = np.zeros((len(COLUMNS), len(_TRAITS)))
    for evidence, weight in example.moments:
        for seen in evidence.signs:
            if (column := COLUMNS.get((seen.sign, seen.place))) is not None:
                traits[column, [_TRAIT_AT[trait] for trait in seen.traits]] += weight
    return traits


class _Mixture:
    """The mixture of forms that best fits the examples of one cause at one place.

    `usual` counts the traits of all the cause's runs, which stand in where a form has seen few.
    """

    def __init__(self, examples: Sequence[Example], usual: Floats, rng: np.random.Generator) -> None:
        self._usual, self._prior = usual, TRAIT_PRIOR * (usual + 0.5) / ((usual + 0.5) @ _SAME_KIND)
        # For each example and sign: its log-likelihood under each delay and chance, and how often it had each trait.
        self._signs = np.zeros((len(examples), len(COLUMNS), len(DELAYS_S), len(CHANCES)))
        self._traits = np.array([_traits_of(example) for example in examples])
        for number, example in enumerate(examples):
            self._tally(number, example)
        most_forms = max(1, min(MOST_FORMS, len(examples) // EXAMPLES_A_FORM))
        counts = range(1, most_forms + 1)
        fits = [self._maximise(count, rng) for count in counts for _ in range(TRIES if count > 1 else 1)]
        _, self._members = max(fits, key=lambda fit: fit[0] - FORM_COST * fit[1].shape[1])

    def forms(self, place: Place | None, share: float) -> list[Form]:
        best, traits = self._best(self._members)
        forms = []
        for number, weight in enumerate(self._members.mean(axis=0)):
            delays, chances = np.unravel_index(best[number], self._signs.shape[2:])
            shows = [
                Shows.model_construct(
                    sign=sign,
                    place=where,
                    p=float(CHANCES[chances[column]]),
                    due_s=float(DELAYS_S[delays[column]]),
                    traits=_informative_traits(traits[number, column], self._usual[column]),
                )
                for (sign, where), column in COLUMNS.items()
                if chances[column]
            ]
            shows.sort(key=lambda shown: (-shown.p, shown.due_s))
            forms.append(Form.model_construct(shows=tuple(shows), place=place, share=round(share * float(weight), 3)))
        return sorted((form for form in forms if form.share), key=lambda form: -form.share)

    def _tally(self, number: int, example: Example) -> None:
        for evidence, weight in example.moments:
            shown = np.zeros(len(COLUMNS), dtype=bool)
            for seen in evidence.signs:
                if seen.sign is not Sign.ESTOP and (column := COLUMNS.get((seen.sign, seen.place))) is not None:
                    shown[column] = True
            chance = STRAY + (1 - STRAY) * np.outer(ripeness(evidence.running_s, DELAYS_S), CHANCES)
            self._signs[number] += weight * np.where(shown[:, None, None], np.log(chance), np.log1p(-chance))

    def _maximise(self, count: int, rng: np.random.Generator) -> tuple[float, Floats]:
        """The best fit near a random start: its log-likelihood, and each example's share in each form."""
        examples = len(self._signs)
        members, flat = rng.dirichlet(np.full(count, 0.2), examples), self._signs.reshape(examples, len(COLUMNS), -1)
        for _ in range(ROUNDS):
            best, traits = self._best(members)
            likelihood = flat[:, np.arange(len(COLUMNS)), best].sum(axis=2)
            likelihood += np.einsum("ect,fct->ef", self._traits, np.log(traits)) + np.log(members.mean(axis=0) + 1e-9)
            total = np.logaddexp.reduce(likelihood, axis=1, keepdims=True)
            members = np.exp(likelihood - total)
        return float(total.sum()), members

    def _best(self, members: Floats) -> tuple[np.ndarray, Floats]:
        """The likeliest delay and chance of each form's signs, as one index, and the chance of each trait."""
        members = members + SMOOTHING * members.mean(axis=0)
        signs = (members.T @ self._signs.reshape(len(members), -1)).reshape(members.shape[1], len(COLUMNS), -1)
        counted = np.einsum("ef,ect->fct", members, self._traits) + self._prior
        return signs.argmax(axis=2), counted / (counted @ _SAME_KIND)


def _informative_traits(chances: Floats, counted: Floats) -> dict[Trait, float]:
    """The traits worth writing down. A kind that was hardly ever seen says nothing, and nor does the usual course."""
    seen_enough = counted @ _SAME_KIND >= 3
    traits = {
        trait: round(float(chance), 2)
        for trait, chance, is_known in zip(_TRAITS, chances, seen_enough, strict=True)
        if is_known and chance >= NAMED_FROM
    }
    if 0.7 <= traits.get(Course.STANDING, 0.0) <= 0.9:
        return {trait: chance for trait, chance in traits.items() if not isinstance(trait, Course)}
    return traits
