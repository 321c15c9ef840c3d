"""Diagnose three typed alarms, teach the agent a cause of your own, and see it known when it returns."""

from beltwatch.api import Diagnoser

JAM = """
08:00 Motor current high: 15.2 A, limit 12 A
08:05 Proximity timeout, 8 s
08:07 E-stop pressed
"""
ODD = """
10:00 Belt drift switch operated
10:01 Belt running slow
"""

agent = Diagnoser(memory="layered")
for result in agent.feed_alarms(JAM):
    print(f"{result.observation}\n  {result.stage}: {result.cause}, {result.confidence:.0%}")
agent.finish()

print("The first time:", agent.feed_alarms(ODD)[-1].text)
agent.feedback("belt mistracking", new_cause=True, steps=["Check the tracking at the tail pulley."])
print("The second time:", agent.feed_alarms(ODD)[-1].text)
