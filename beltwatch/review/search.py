"""What a search box matches."""


def holds_words(sought: str, *texts: str) -> bool:
    whole = " ".join(texts).casefold()
    return all(word in whole for word in sought.casefold().split())
