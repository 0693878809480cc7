"""Errors in the shape that OpenAI's clients read."""

from collections.abc import Collection
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from voicedesk.desktop.executable import localise_commands
from voicedesk.errors import explain
from voicedesk.models.catalogue import MODELS, Model
from voicedesk.storage.text import scrub


class ApiError(HTTPException):
    def __init__(self, text: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(status, scrub(localise_commands(text)))

    def response(self) -> Response:
        kind = "server_error" if self.status_code >= 500 else "invalid_request_error"
        error = {"message": self.detail, "type": kind, "param": None, "code": None}
        return JSONResponse({"error": error}, self.status_code)


def respond_to(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return ApiError(error.detail, error.status_code).response()
    return ApiError(explain(error), HTTPStatus.INTERNAL_SERVER_ERROR).response()


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ApiError(f"`{name}` must be one of {', '.join(choices)}.")
    return value


def require_model(asked: object, served: Model) -> None:
    """Refuses the name of another of our models. Any other will do, since many clients send OpenAI's."""
    if isinstance(asked, str) and asked in MODELS and asked != served.id:
        raise ApiError(f"This server has {served.id} for that, and not {asked}.", HTTPStatus.NOT_FOUND)
