"""What a model's name and address say about where its requests go, and with which key."""

import os
import re
from urllib.parse import urlsplit

from fixsmith.config.settings import ModelSpec
from fixsmith.contracts.errors import BadInput, ModelUnavailable

COMPATIBLE = "compatible"
CUSTOM_KEY_VARIABLE = "FIXSMITH_API_KEY"
KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "google": "GOOGLE_API_KEY",
    "google-cloud": "GOOGLE_API_KEY",
    "ollama": "OLLAMA_API_KEY",
}
_ALIASES = {"vertex": "google-cloud", "google-vertex": "google-cloud", "google-gla": "google"}


def split_name(spec: ModelSpec) -> tuple[str, str]:
    """The provider, and the name that it knows the model by."""
    prefix, _, name = spec.name.partition(":")
    provider = _ALIASES.get(prefix, prefix)
    if spec.base_url is not None:
        _check_address(spec.base_url)
        if name and provider == "openai":
            # Servers that stand in for OpenAI have its chat API, and seldom the newer one.
            return COMPATIBLE, name
        # Names on a server may hold a colon of their own, as in `qwen3:8b`.
        return (provider, name) if name and provider in KEY_VARIABLES else (COMPATIBLE, spec.name)
    if not name or not provider or provider == COMPATIBLE:
        raise BadInput(
            f"The model {spec.name!r} has no provider: write PROVIDER:NAME "
            "(anthropic, openai, google, vertex, ollama, gguf), or add --base-url."
        )
    return provider, name


def _check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(
            f"The base URL {url!r} is not an HTTP address: write it like http://127.0.0.1:8080/v1."
        )


def is_local(url: str) -> bool:
    """No proxy can reach such an address, and none should see what is sent there."""
    host = urlsplit(url).hostname or ""
    return bool(re.fullmatch(r"(.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?", host))


def key_variable(spec: ModelSpec) -> str | None:
    """A provider's usual key goes to a custom address only if `api_key_env` names it."""
    usual = CUSTOM_KEY_VARIABLE if spec.base_url else KEY_VARIABLES.get(split_name(spec)[0])
    return spec.api_key_env or usual


def read_key(spec: ModelSpec) -> str | None:
    variable = key_variable(spec)
    key = os.environ.get(variable, "").strip() if variable else ""
    if spec.api_key_env and not key:
        raise ModelUnavailable(f"{spec.name} takes its key from {spec.api_key_env}, which is empty: set it.")
    if not (key.isascii() and key.isprintable()):
        raise ModelUnavailable(f"{variable} holds characters that no key has: set it again.")
    return key or None
