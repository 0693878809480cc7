"""The text of a file that the user hands over: reading it in, searching it and answering from it."""
