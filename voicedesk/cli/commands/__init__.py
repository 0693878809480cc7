"""One module for each command, with a `run` that takes the parsed options."""
