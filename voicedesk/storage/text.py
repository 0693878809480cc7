"""Text from outside the program."""


def scrub(text: str) -> str:
    """Replaces lone surrogates, which no encoder, database or tokenizer accepts, with "?"."""
    return text.encode(errors="replace").decode()
