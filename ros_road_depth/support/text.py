"""Users' text on its way to a terminal."""


def plain(text: str) -> str:
    """With control characters spelt out, so that a topic's name cannot move the cursor or start a line."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
