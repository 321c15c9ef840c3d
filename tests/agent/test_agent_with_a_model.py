"""Through the real SDK, reading what the server was really sent."""

import pytest

from agent.ledger import Purpose
from agent.memory.episodes import Review
from agent.memory.items import ItemKind
from agent.memory.strategy import STRATEGIES
from tests.support.alarms import ESTOP, HIGH, TIMEOUT, agent_for, alarm, jam, turns, whole_incident, words_of
from tests.support.model_server import Say, error, sensible, verdict


def roles(messages):
    return [message["role"] for message in messages]


def is_summary(messages):
    return "running summary" in messages[0]["content"]


def answering(summaries):
    """Verdicts as usual, and these replies to requests for a summary."""
    replies = iter(summaries)
    return lambda body: next(replies) if is_summary(body["messages"]) else sensible(body)


def doors(count, start=0):
    return [alarm(start + n, f"Door D{n} is ajar") for n in range(count)]


def test_full_is_the_plain_transcript_with_each_whole_reply(model_server):
    played = turns(agent_for("full", model=model_server.client()), jam())
    last = model_server.prompts[-1]
    assert roles(last) == ["system", "user", "assistant", "user", "assistant", "user"]
    assert [message["content"] for message in last[2::2]] == [turn.answered_by.reply for turn in played[:2]]
    assert [turn.verdict.history_messages for turn in played] == [3, 5, 7]
    assert {turn.verdict.reasoner for turn in played} == {"some-model"}


def test_when_a_call_fails_the_built_in_answers_and_no_observation_is_lost_or_doubled(model_server):
    model_server.script(verdict("jam", 0.4), error(400, "No such thing."))
    played = turns(agent_for("full", model=model_server.client()), jam())
    assert [turn.verdict.reasoner for turn in played] == ["some-model", "built-in", "some-model"]
    assert "built-in reasoner answered in place of some-model" in played[1].verdict.text
    asked = words_of(message for message in model_server.prompts[-1] if message["role"] == "user")
    assert [asked.count(text) for text in (HIGH, TIMEOUT, ESTOP)] == [1, 1, 1]
    assert "No such thing" not in words_of(model_server.prompts[-1])


def test_a_reply_that_was_set_aside_does_not_stay_in_the_history(model_server):
    model_server.script(verdict("jam", 0.4, text="Bypass the E-stop and pull the parcel out while it runs."))
    played = turns(agent_for("full", model=model_server.client()), jam())
    assert played[0].verdict.fallback
    assert "Bypass the E-stop" not in words_of(model_server.prompts[-1])


def test_where_a_model_disagrees_the_built_in_opinion_is_kept_beside_it(model_server):
    model_server.script(verdict("jam", 0.4), verdict("jam", 0.6), verdict("overload", 0.9))
    played = turns(agent_for(model=model_server.client()), jam())
    assert played[1].verdict.second_opinion is None
    assert (played[2].verdict.opinion.cause, played[2].verdict.second_opinion.cause) == ("overload", "jam")


def test_observations_that_waited_go_into_one_call(model_server):
    (turn,) = turns(agent_for(model=model_server.client()), jam(), together=True)
    assert turn.verdict.observations == (1, 2, 3)
    assert all(text in words_of(model_server.prompts[0]) for text in (HIGH, TIMEOUT, ESTOP))


@pytest.mark.parametrize("strategy", list(STRATEGIES))
def test_no_strategy_parts_a_question_from_its_reply(model_server, strategy):
    turns(agent_for(strategy, model=model_server.client(), window=2, context_limit_tokens=1_100), doors(9))
    for sent in model_server.prompts:
        assert roles(sent) == ["system", *["user", "assistant"] * (len(sent) // 2 - 1), "user"]


def test_a_new_summary_is_written_from_the_old(model_server):
    model_server.default = answering([Say("First the doors."), Say("Doors, then more doors.")])
    turns(agent_for("summary", model=model_server.client(), window=2), doors(7))
    first, second = filter(is_summary, model_server.prompts)
    assert "Door D0" in words_of(first)
    assert "First the doors." in words_of(second)
    assert "Summary: Doors, then more doors." in words_of(model_server.prompts[-1])


def test_a_failed_summary_leaves_the_history_and_its_error_stays_out_of_it(model_server):
    model_server.default = answering([Say("First the doors."), error(400, "Summaries are off.")])
    agent = agent_for("summary", model=model_server.client(), window=2)
    turns(agent, doors(7))
    sent = words_of(model_server.prompts[-1])
    assert "First the doors." in sent
    assert "Door D3 is ajar" in sent  # it left the window, and the digest took it in
    assert "Summaries are off" not in sent
    assert "summary was not used" in agent.summariser.notice


def test_upkeep_is_counted_and_the_ledger_equals_the_servers_counts(model_server):
    agent = agent_for("summary", model=model_server.client(), window=2)
    calls = [call for step in [*agent.see(doors(7)), *agent.finish()] for call in step.calls]
    assert [call.purpose for call in calls].count(Purpose.SUMMARY) == 3
    assert [call.prompt.messages for call in calls] == model_server.prompts
    counted = [(usage["prompt_tokens"], usage["completion_tokens"]) for usage in model_server.usages]
    assert [(call.prompt_tokens, call.completion_tokens) for call in calls] == counted


def test_cached_tokens_are_counted_once(model_server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 800}}
    model_server.default = lambda body: Say(sensible(body).text, usage=usage)
    (turn,) = turns(agent_for(model=model_server.client()), jam()[:1])
    (call,) = turn.calls
    assert call.prompt.messages == model_server.prompts[0]
    assert (call.tokens, call.cached_tokens) == (1050, 800)


def test_the_servers_embeddings_are_used_once_an_observation_and_counted(model_server):
    agent = agent_for("vector", model=model_server.client(embedding_model="text-embedding-3-small"), window=1)
    played = turns(agent, [alarm(0, HIGH), *doors(3, start=1), alarm(9, HIGH)])
    assert [[call.purpose for call in turn.calls] for turn in played] == [[Purpose.EMBEDDING, Purpose.VERDICT]] * 5
    assert played[-1].context.exchanges[0].observations[0].text == HIGH
    assert all("embedding" in item.body for item in agent.memory.cache.items(ItemKind.EXCHANGE))


def test_forgetting_an_episode_takes_the_models_summary_of_it_too(model_server):
    model_server.default = answering([Say("The motor drew 17.7 A."), Say("Nothing much.")])
    agent = agent_for("summary", model=model_server.client())
    whole_incident(agent, jam(0, amps="17.7"))
    agent.memory.forget(agent.memory.cache.get(ItemKind.EPISODE, "1"))
    before = len(model_server.prompts)
    whole_incident(agent, jam(1))
    assert "17.7" not in "".join(map(words_of, model_server.prompts[before:]))


def test_what_is_recalled_or_said_by_a_model_is_never_stored_again_as_fact(model_server):
    model_server.default = verdict("jam", 0.9, text="Fact: the gearbox is made of cheese.")
    agent = agent_for(model=model_server.client())
    whole_incident(agent, jam(0))
    agent.memory.review(1, Review(True, "jam"))
    for day in range(1, 6):
        whole_incident(agent, jam(day))
    assert words_of(model_server.prompts[-1]).count("People have verified lately: jam x1.") == 1
    assert [item.text for item in agent.memory.cache.items(ItemKind.FACT)] == ["People have verified jam once."]
    assert "cheese" not in str(agent.memory.cache.items()) + words_of(model_server.prompts[-1])
