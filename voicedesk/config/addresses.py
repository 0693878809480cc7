"""The address of a model in another program, as in `http://localhost:11434/v1#qwen3`."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from voicedesk.errors import VoicedeskError

DEFAULT_TIMEOUT_S = 30.0
MAX_TIMEOUT_S = 600

_EXAMPLE = "http://localhost:11434/v1#MODEL"
_ENDPOINT = re.compile(r"/(chat/completions|audio/speech|audio/transcriptions|models)$")
_HOST = re.compile(r"[\w.:%-]+")
_LOCAL_SUFFIXES = (".local", ".lan", ".home.arpa", ".internal")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class AddressError(VoicedeskError):
    pass


@dataclass(frozen=True)
class Address:
    """An OpenAI-compatible server's base URL, with the model and the options to use there."""

    scheme: str
    host: str
    port: int
    path: str
    model: str = ""
    voice: str = ""
    timeout_s: float = DEFAULT_TIMEOUT_S
    """How long the server may stay silent."""
    reasoning: str = ""
    """The reasoning effort to ask a chat model for. "default" leaves that to the server."""

    @property
    def server(self) -> str:
        """The host and port, as users are shown them."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        """The scheme, host and port, under which an API key is stored."""
        return f"{self.scheme}://{self.server}"

    @property
    def url(self) -> str:
        return self.origin + self.path

    @property
    def name(self) -> str:
        return f"{self.model} at {self.server}" if self.model else self.server

    @property
    def is_this_machine(self) -> bool:
        return is_loopback(self.host)

    @property
    def is_private_network(self) -> bool:
        """Whether the host's name or number puts it on this machine or a private network."""
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            return bool(re.fullmatch(r"[a-z][\w-]*", self.host)) or self.host.endswith(_LOCAL_SUFFIXES)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_address(text: str) -> bool:
    """Whether the text is meant as an address, valid or not, and not as a model's id."""
    return "://" in text or bool(re.match(r"\s*(localhost|[\w.-]+:\d+|\d+(\.\d+){3})([/#]|\s*$)", text))


def parse_address(text: str) -> Address:
    """Returns the address, or raises `AddressError`. No message repeats the text, which may hold a key."""
    try:
        parts = urlsplit(text.strip())
        port = parts.port
    except ValueError:
        raise AddressError(f"The address has a faulty host or port. Write it as in {_EXAMPLE}.") from None
    if parts.scheme not in _DEFAULT_PORTS:
        raise AddressError(f"An address starts with http:// or https://, as in {_EXAMPLE}.")
    if "@" in parts.netloc or parts.query:
        raise AddressError(
            "An address cannot hold a password or a query, since it is saved and shown as it is. "
            "Leave that out, and store a key with `voicedesk key ADDRESS`."
        )
    if not _HOST.fullmatch(parts.hostname or "") or port == 0 or re.search(r"[^!-~]", parts.path):
        raise AddressError(f"The address has a faulty host, port or path. Write it as in {_EXAMPLE}.")
    fields = _fields(parts.fragment)
    return Address(
        parts.scheme,
        parts.hostname or "",
        port or _DEFAULT_PORTS[parts.scheme],
        _ENDPOINT.sub("", parts.path.rstrip("/")) or "/v1",
        fields.get("model", ""),
        fields.get("voice", ""),
        _seconds(fields["timeout"]) if "timeout" in fields else DEFAULT_TIMEOUT_S,
        fields.get("reasoning", ""),
    )


def _fields(fragment: str) -> dict[str, str]:
    fields = {}
    for field in filter(None, fragment.split("&")):
        name, _, value = field.partition("=") if "=" in field else ("model", "", field)
        if name not in ("model", "voice", "timeout", "reasoning") or name in fields:
            raise AddressError(
                "After #, an address takes only MODEL&voice=NAME&timeout=SECONDS&reasoning=EFFORT, each once."
            )
        fields[name] = unquote(value).strip()
    return fields


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", text) or not 0 < float(text) <= MAX_TIMEOUT_S:
        raise AddressError(f"An address's timeout is a number of seconds, up to {MAX_TIMEOUT_S}.")
    return float(text)
