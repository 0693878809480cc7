"""The Hugging Face token, which gated repositories ask for."""

from voicedesk.config import secrets

_NAME = "huggingface-token"


def saved_token() -> str:
    return secrets.get_secret(_NAME)


def save_token(token: str) -> None:
    try:
        secrets.set_secret(_NAME, token)
    except secrets.NoKeyringError as error:
        raise secrets.NoKeyringError(f"{error} For this token, that is HF_TOKEN.") from error


def forget_token() -> bool:
    """Deletes the saved token, and returns whether there was one."""
    return secrets.delete_secret(_NAME)
