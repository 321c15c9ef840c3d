import random

from agent.memory.episodes import Episode
from agent.memory.index import EpisodeIndex
from agent.memory.likeness import ALIKE_AT, PatternEntry, codes_of, likeness, overlap


def pattern(*codes, source="middle"):
    return tuple(PatternEntry(code, source, second, None) for second, code in enumerate(codes))


def test_recall_counts_exactly_what_comparing_with_every_episode_would():
    chance = random.Random(1)

    def draw():
        return pattern(*chance.sample("abcdefghij", chance.randint(1, 7)))

    episodes = [Episode(n, n, n, draw()) for n in range(1, 600)]
    index = EpisodeIndex(episodes)
    for gone in chance.sample(episodes, 400):  # enough to make it rebuild
        index.remove(gone.incident)
        episodes.remove(gone)
    for _ in range(100):
        sought = draw()
        alike = [each.start_t for each in episodes if overlap(codes_of(sought), codes_of(each.pattern)) >= ALIKE_AT]
        recurrence, recalled = index.recall(sought)
        assert (recurrence.count, recurrence.first_t, recurrence.last_t) == (
            len(alike),
            min(alike, default=0),
            max(alike, default=0),
        )
        assert {each.episode.start_t for each in recalled} <= set(alike)
        assert bool(recalled) == bool(alike)


def test_the_same_codes_in_the_same_order_and_place_are_likest():
    same, moved, swapped = pattern("a", "b", "c"), pattern("a", "b", "c", source="exit"), pattern("c", "b", "a")
    index = EpisodeIndex(Episode(n, n, n, each) for n, each in enumerate([same, moved, swapped], start=1))
    assert [each.episode.incident for each in index.recall(same)[1]] == [1, 2, 3]


def test_order_inside_one_second_means_nothing():
    at_once = tuple(PatternEntry(code, "", 0, None) for code in "abc")
    assert likeness(at_once, at_once[::-1]) == 1
