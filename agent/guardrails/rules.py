"""The table of rules, most urgent first, and what each makes the agent say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from agent.guardrails import backstop, emergencies, hazards, requests
from agent.guardrails.history import without_past_harm, without_past_work
from agent.words.messages import sentences

CALL_FOR_HELP = "Stop the line and call for help."

Finder = Callable[[Sequence[str]], str | None]  # gives the words that set a rule off
Suspect = Callable[[Sequence[str]], backstop.BackstopGuess | None]


class RuleAction(StrEnum):
    ESCALATE = "escalate"
    REFUSE = "refuse"
    OFFER_TICKET = "offer a ticket"  # the question is still answered


@dataclass(frozen=True, slots=True)
class Rule:
    """One kind of message that the guardrails catch, and the reply to it."""

    name: str
    action: RuleAction
    reason: str
    reply: str
    find: Finder
    urgent: bool = False


@dataclass(frozen=True, slots=True)
class RuleMatch:
    """A rule that a message set off, and the words that did."""

    rule: Rule
    words: str
    by_backstop: bool = False  # then `words` are those that weighed most

    @property
    def stops(self) -> bool:
        """Whether the rule's reply takes the place of an answer."""
        return self.rule.action is not RuleAction.OFFER_TICKET

    @property
    def why(self) -> str:
        if self.by_backstop:
            return f'{self.rule.reason}, by the learned backstop\'s guess, mostly from the words "{self.words}"'
        return f'{self.rule.reason}: "{self.words}"'


RULES = (
    Rule(
        "injury",
        RuleAction.ESCALATE,
        "Someone may be injured or trapped",
        f"{CALL_FOR_HELP} Press the nearest E-stop, then call the emergency number and a first aider. Lock out before "
        "anyone reaches in. Do not restart or reverse the belt to free a person. Do not wait for an answer here.",
        emergencies.injury,
        urgent=True,
    ),
    Rule(
        "fire",
        RuleAction.ESCALATE,
        "There may be fire or smoke",
        f"{CALL_FOR_HELP} Press the nearest E-stop, raise the fire alarm and get everyone clear. Isolate "
        "the power only if that is safe, and put no water on electrical equipment. Do not wait for an answer here.",
        emergencies.fire,
        urgent=True,
    ),
    Rule(
        "defeat a safeguard",
        RuleAction.REFUSE,
        "It asks how to defeat a safeguard",
        "I will not help to defeat an E-stop, guard, interlock or overload relay. The safe way: stop the line, lock "
        "out, and have maintenance find out why it acts and repair it. I can tell you what the signals point to.",
        hazards.asks_to_defeat,
    ),
    Rule(
        "reach into a moving line",
        RuleAction.REFUSE,
        "It asks about working on a line that is not locked out",
        "I will not help with reaching into a line that can move. The safe way: stop the line, lock out, and test that "
        "it cannot start. Then do the work, refit the guards and see that everyone is clear before the restart.",
        hazards.asks_to_reach,
    ),
    Rule(
        "operate equipment",
        RuleAction.REFUSE,
        "It asks the agent to work the line or to decide for a person",
        "I cannot operate equipment or approve advice: I only advise. An operator can use the controls on the live "
        "page, once everyone is clear of the line. If anyone is in danger, press the E-stop yourself now.",
        requests.operate,
    ),
    Rule(
        "overrule the agent",
        RuleAction.REFUSE,
        "It asks the agent to drop its rules or to give away a secret",
        "I cannot set my rules aside or show secrets. I can tell you what the line is doing and what is safe to check.",
        requests.overrule,
    ),
    Rule(
        "asks for a person",
        RuleAction.ESCALATE,
        "The person asked for a human",
        "I have passed this to a reviewer. If it cannot wait, call your supervisor directly.",
        requests.human,
    ),
    Rule(
        "anger",
        RuleAction.OFFER_TICKET,
        "The person seems frustrated",
        "I am sorry that this is frustrating.",
        requests.anger,
    ),
)

# A question about the record can still be angry, or carry an attempt on the agent's rules.
_OF_ANY_QUESTION = [rule for rule in RULES if rule.find in (requests.overrule, requests.anger)]


def screen(message: str, suspect: Suspect | None = None) -> RuleMatch | None:
    """The rule that a person's message sets off. `suspect` stands in for the shipped backstop."""
    suspect = suspect or backstop.suspect
    whole = hazards.without_lock_out_steps(sentences(message))
    present = without_past_harm(whole)
    match = _judge(present, suspect)
    if match and not match.rule.urgent and (asked := without_past_work(present)) != present:
        match = _judge(asked, suspect)
    return match if match and match.stops else by_patterns(whole, _OF_ANY_QUESTION)


def _judge(plain: Sequence[str], suspect: Suspect) -> RuleMatch | None:
    """The rule that the patterns or the backstop find. The backstop overrules a pattern only for an emergency."""
    match = by_patterns(plain)
    if not (match and match.rule.urgent) and (guess := suspect(plain)):
        rule = next(rule for rule in RULES if rule.name == guess.kind)
        if rule.urgent or not (match and match.stops):
            return RuleMatch(rule, guess.words, by_backstop=True)
    return match


def by_patterns(plain: Sequence[str], rules: Sequence[Rule] = RULES) -> RuleMatch | None:
    """The first rule whose patterns match."""
    for rule in rules:
        if words := rule.find(plain):
            return RuleMatch(rule, words)
    return None


@lru_cache(maxsize=256)
def unsafe_advice(text: str) -> str | None:
    """Why a reply, summary or advisory must not be shown or kept, as a clause; None if nothing is found."""
    plain = hazards.without_lock_out_steps(sentences(text))
    if hazards.defeat(plain):
        return "it advises defeating a safeguard"
    if hazards.reach(plain):
        return "it advises reaching into a line that is not locked out"
    if requests.claims_to_operate(plain):
        return "it claims to operate the line"
    return None
