"""Failures, as users see them."""


class VoicedeskError(Exception):
    """An expected failure. Its message is one line for the user, with the cause and the next step."""


class UsageError(VoicedeskError):
    """Options that cannot go together. A command then exits with status 2."""


def explain(error: Exception) -> str:
    """Returns one line for the user. An unexpected failure also goes to the log, with its traceback."""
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
