"""A pattern for text that a Latin-alphabet voice cannot pronounce."""

import regex

# A Greek letter on its own is a symbol, which such a voice knows by name.
NON_LATIN = regex.compile(
    r"(?V1)(?:[\pL\p{Nd}--\p{Latin}--\p{Greek}--\p{Common}]|\p{Greek}{2})[\pL\pM\p{Nd}--\p{Latin}--0-9]*"
)
