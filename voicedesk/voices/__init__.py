"""Who speaks: built-in speakers, voices saved from a recording, and the cast of a script."""
