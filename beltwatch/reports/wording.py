"""Small helpers for writing sentences."""


def counted(count: int, noun: str) -> str:
    """Such as `1 alarm` or `1,200 alarms`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def capitalised(text: str) -> str:
    """The text with a capital in front. Unlike `str.capitalize`, this leaves an `E-stop` further on as it is."""
    return text[:1].upper() + text[1:]
