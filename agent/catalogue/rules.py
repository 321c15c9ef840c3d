"""A site's own names for alarms."""

from dataclasses import dataclass

from sim.events import Place

IGNORED = "ignore"


@dataclass(frozen=True, slots=True)
class AlarmRule:
    """`*` stands for any characters, and nothing else is special. The pattern must begin and end with whole words.

    Its pieces are found in turn and never tried again, so no pattern makes matching slow.
    """

    pattern: str
    means: str  # an `AlarmCode`, a cause, or `IGNORED`
    where: Place | None = None

    def fits(self, text: str) -> bool:
        return self._spans(_even(text)) is not None

    def rest(self, text: str) -> str:
        """Without the words that the pattern spells out."""
        text = _even(text)
        for start, end in reversed(self._spans(text) or []):
            text = f"{text[:start]} {text[end:]}"
        return text

    def _spans(self, text: str) -> list[tuple[int, int]] | None:
        pieces, spans, at = _even(self.pattern).split("*"), [], 0
        for number, piece in enumerate(pieces):
            start = text.find(piece, at)
            while (
                piece
                and start >= 0
                and (
                    (number == 0 and _splits_a_word(text, start))
                    or (number == len(pieces) - 1 and _splits_a_word(text, start + len(piece)))
                )
            ):
                start = text.find(piece, start + 1)
            if start < 0:
                return None
            at = start + len(piece)
            spans += [(start, at)] * bool(piece)
        return spans


def _even(text: str) -> str:
    return " ".join(text.casefold().split())


def _splits_a_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].isalnum()
