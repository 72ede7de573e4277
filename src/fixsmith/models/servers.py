"""Connects to a server of the user's choosing, and asks it what its model can do."""

import asyncio
import functools
import os

import httpx2
from pydantic_ai.exceptions import ModelConnectionError

from fixsmith.config.settings import ModelSpec
from fixsmith.models.chat import Json
from fixsmith.models.compatible import CompatibleModel
from fixsmith.models.endpoint import Endpoint
from fixsmith.models.names import is_local, read_key, split_name
from fixsmith.models.ollama import connect_ollama

CONNECT_SECONDS = 30
"""A closed port fails at once. The time is for a process that is busy with many runs."""
# A slow machine can take most of an hour over one reply. The run's own limit still holds.
_TIMEOUT = httpx2.Timeout(3600, connect=CONNECT_SECONDS)
_OLLAMA_PORT = 11434
# As vLLM, OpenRouter, Groq and Mistral name it in their lists of models.
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
# Reading them costs more than the rest of a short run.
_certificates = functools.cache(httpx2.create_ssl_context)


async def connect_server(spec: ModelSpec) -> Endpoint:
    provider, name = split_name(spec)
    # Azure wants its `api-version` on every request.
    url, _, query = (spec.base_url or _ollama_address()).partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions")
    root = url.removesuffix("/v1")
    key = read_key(spec)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    client = httpx2.AsyncClient(
        timeout=_TIMEOUT, headers=headers, params=query, verify=_certificates(), trust_env=not is_local(url)
    )
    if provider == "ollama":
        return await connect_ollama(spec, name, client, root)

    pages = (f"{root}/props", f"{url}/models", f"{root}/api/v0/models", f"{root}/api/version")
    properties, listing, studio, ollama = await asyncio.gather(*(_page(client, page) for page in pages))
    if ollama.keys() == {"version"}:
        return await connect_ollama(spec, name, client, root)
    listed = _entry(name, listing)
    try:
        window, tools = _abilities(listed, properties, _entry(name, studio))
    except (TypeError, AttributeError, ValueError):
        window, tools = None, None
    model = CompatibleModel(name, client, url, is_vllm=listed.get("owned_by") == "vllm")
    return Endpoint(spec, model, window, tools)


def _entry(name: str, listing: Json) -> Json:
    entries = listing["data"] if isinstance(listing.get("data"), list) else []
    return next((each for each in entries if isinstance(each, dict) and each.get("id") == name), {})


def _abilities(listed: Json, properties: Json, studio: Json) -> tuple[int | None, bool | None]:
    """The window, and whether tools work. `properties` is llama.cpp's, and `studio` is LM Studio's."""
    windows = [
        properties.get("default_generation_settings", {}).get("n_ctx"),
        # Past this, LM Studio may cut the prompt or answer with nothing, and report no error.
        studio.get("loaded_context_length"),
        *map(listed.get, _WINDOW_FIELDS),
    ]
    tools = properties.get("chat_template_caps", {}).get("supports_tools")
    if "supported_parameters" in listed:
        tools = "tools" in listed["supported_parameters"]
    return next((int(window) for window in windows if window), None), tools


async def _page(client: httpx2.AsyncClient, url: str) -> Json:
    """Empty where the server has no such page."""
    try:
        response = await client.get(url, timeout=httpx2.Timeout(10, connect=CONNECT_SECONDS))
        return dict(response.raise_for_status().json())
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise ModelConnectionError("", str(error) or "timed out") from error
    except (httpx2.HTTPError, ValueError, TypeError):
        return {}


def _ollama_address() -> str:
    address = os.environ.get("OLLAMA_BASE_URL") or os.environ.get("OLLAMA_HOST") or "127.0.0.1"
    if "://" in address:
        return address
    url = httpx2.URL(f"http://{address}")
    return str(url.copy_with(port=url.port or _OLLAMA_PORT))
