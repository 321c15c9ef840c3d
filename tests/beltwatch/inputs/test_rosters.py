import pytest

from beltwatch.errors import BadInput
from beltwatch.inputs.rosters import read_roster, typed_roster

NAMES = ["Zoë Brown", "Ali Khan"]


@pytest.mark.parametrize(
    "content",
    [
        "Zoë Brown\n\nAli  Khan\n".encode(),
        "Shift,Full Name\r\nA,Zoë Brown\r\n,\r\nB, Ali Khan \r\n".encode("utf-8-sig"),
        "Trainees\n\nID;First name;Last name\n1;Zoë;Brown\n2;Ali;Khan".encode("cp1252"),
        "Surname\tName\nBrown\tZoë\nKhan\tAli\n".encode("utf-16"),
        'sep=,\n"Employee","Code"\n"Zoe\u0308 Brown","7"\n"Employee","Code"\n"Ali Khan","7"\n'.encode(),
    ],
)
def test_a_roster_is_read_as_people_and_spreadsheets_save_it(content):
    assert [(each.name, each.code) for each in read_roster(content, "roster.csv").entries] == [
        (name, "") for name in NAMES
    ]


def test_an_encoding_can_be_given_and_is_reported():
    roster = read_roster("Name\nPaweł".encode("iso8859-2"), "roster.csv", "latin2")
    assert (roster.entries[0].name, roster.encoding) == ("Paweł", "iso8859-2")


def test_a_comma_in_a_name_is_kept_where_there_is_only_one_column():
    assert (
        typed_roster("Brown, Zoë")[0].name
        == read_roster("Name\nBrown, Zoë".encode(), "a.csv").entries[0].name
        == "Brown, Zoë"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has 0 names"),
        (b"Name\nAli\nBo\nALI\n", "ALI twice, on lines 2 and 4"),
        (b"Ali,nights\nBo,days\n", 'line 1: there are several columns. Head the one with the names "Name"'),
        (b"Name,Shift\nKhan, Ali,nights\n", "line 2: there are more cells than headings"),
        (b"Personal code\nAB-12\n", "no column of names"),
        (b"Name,Shift\nAli,days\n,nights\n", "line 3: this row has no name"),
        (b"Name\n" + b"x" * 61, "line 2: The name has 61 characters"),
        (b"PK\x03\x04\x14\x00", "Save the sheet as CSV"),
        (b"\n".join(b"Person %d" % n for n in range(2_001)), "2,001 names"),
    ],
    ids=range(9),
)
def test_a_bad_roster_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read_roster(content, "roster.csv")
