"""Failures, as users see them."""


class VoicedeskError(Exception):
    """Its message is one line that names the cause and the next step, and is shown as it is."""


class UsageError(VoicedeskError):
    """Options that cannot go together. A command then exits with status 2."""


def explain(error: Exception) -> str:
    """One line for the user. A failure that nobody foresaw also goes to the log, with its traceback."""
    if isinstance(error, VoicedeskError):
        return str(error)
    # Not at the top, since `./run` imports this module before anything is installed.
    import logging

    from voicedesk import paths

    logging.getLogger("voicedesk").error("Unexpected failure", exc_info=error)
    cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
    return (
        f"Something unexpected went wrong ({cause}). Try again, or report it with the log in {paths.logs()}."
    )
