from collections import Counter

import pytest

from agent.guardrails.lexicon import compiled, pattern, section, tables


def test_no_name_is_defined_twice_across_the_files():
    names = Counter(name for table in tables() for title in ("words", "patterns") for name in table.get(title, ()))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_pattern_compiles():
    assert all(pattern(name).pattern for name in section("patterns"))


def test_a_list_matches_whole_words_and_a_lone_string_matches_anywhere():
    assert compiled(["top", "halt"]).findall("stop and halt") == ["halt"]
    assert compiled("top|halt").findall("stop and halt") == ["top", "halt"]


def test_names_and_gaps_are_filled_in_across_a_line_break():
    pattern = compiled("    stop{gap 2}\n    {MACHINE}\n")
    assert pattern.fullmatch("stop the long belt")
    assert not pattern.fullmatch("stop the very long belt")


def test_a_name_that_is_not_defined_is_an_error():
    with pytest.raises(KeyError, match="MASHINE"):
        compiled("stop the {MASHINE}")
