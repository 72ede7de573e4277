"""Turns a model's settings into an endpoint, importing only what that provider needs."""

import os
import re
from typing import Any

import httpx2
import pydantic_ai
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from fixsmith.config.operate import IdentityLock
from fixsmith.config.settings import ModelSpec
from fixsmith.contracts.control import Deadline
from fixsmith.contracts.errors import BadInput, FixsmithError, ModelUnavailable
from fixsmith.models.endpoint import Endpoint
from fixsmith.models.failures import explain
from fixsmith.models.gguf import load_gguf
from fixsmith.models.names import COMPATIBLE, KEY_VARIABLES, is_local, key_variable, read_key, split_name
from fixsmith.models.servers import CONNECT_SECONDS, connect_server
from fixsmith.models.waiting import run_until

# The banner comes with a daily check for updates.
pydantic_ai.BANNER_ENABLED = False
_TIMEOUT = httpx2.Timeout(600, connect=CONNECT_SECONDS)


def connect(spec: ModelSpec, lock: IdentityLock, *deadlines: Deadline) -> Endpoint:
    provider, name = split_name(spec)
    project = _locked_project(spec, provider, lock)
    try:
        if provider == "gguf":
            return load_gguf(spec, name)
        if provider in (COMPATIBLE, "ollama"):
            return run_until(connect_server(spec), *deadlines)
        return _hosted(spec, provider, name, project)
    except FixsmithError:
        raise
    except Exception as error:
        # Each provider's library has errors of its own, such as for missing cloud credentials.
        raise ModelUnavailable(explain(spec, error)) from error


def _locked_project(spec: ModelSpec, provider: str, lock: IdentityLock) -> str | None:
    """Under an identity lock, the GCP project that calls to Vertex AI must go to."""
    in_address = re.search(
        r"(?i)aiplatform\.[\w.]*googleapis\.com(?:.*?/projects/([^/]+))?", spec.base_url or ""
    )
    if not lock.is_set or not (in_address or re.search("google-cloud|vertex", provider)):
        return None
    # A key, a gateway or another address does not show its project.
    plain = provider == "google-cloud" and not (spec.base_url or spec.api_key_env)
    project = os.environ.get("GOOGLE_CLOUD_PROJECT") if plain else in_address and in_address[1]
    for name in (project, os.environ.get("GOOGLE_CLOUD_QUOTA_PROJECT") or project):
        if objection := lock.objection("gcp_projects", name):
            raise ModelUnavailable(
                f"{spec.name} is not used, since {objection}. Set GOOGLE_CLOUD_PROJECT to an allowed one, "
                "and sign in with application default credentials."
            )
    return project if plain else None


def _hosted(spec: ModelSpec, provider: str, name: str, project: str | None) -> Endpoint:
    model = infer_model(f"{provider}:{name}", lambda _: _provider(spec, provider, project))
    return Endpoint(spec, model, model.context_window, tools=None if spec.base_url else True, hosted=True)


def _provider(spec: ModelSpec, provider: str, project: str | None) -> Provider[Any]:
    key = read_key(spec)
    options: dict[str, Any] = {"api_key": key} if spec.api_key_env else {}
    if spec.base_url:
        # Given no key, the provider's library would send its usual one.
        options = {"base_url": spec.base_url, "api_key": key or "none"}
        if provider == "anthropic":
            # Its library adds this itself.
            options["base_url"] = spec.base_url.rstrip("/").removesuffix("/v1")
    if project:
        # Named outright, it also keeps a key in the environment from being used.
        options["project"] = project
    if provider in KEY_VARIABLES:
        # The libraries' own clients follow redirects, and take a key in a custom header along.
        options["http_client"] = httpx2.AsyncClient(
            timeout=_TIMEOUT, trust_env=not is_local(spec.base_url or "")
        )
    try:
        return infer_provider_class(provider)(**options) if options else infer_provider(provider)
    except ValueError as error:
        if provider in KEY_VARIABLES:
            raise
        raise BadInput(
            f"There is no provider {provider!r}: use anthropic, openai, google, vertex, ollama or gguf, "
            "or add --base-url."
        ) from error
    except UserError as error:
        if key or not key_variable(spec):
            raise
        raise ModelUnavailable(f"{spec.name} needs a key: set {key_variable(spec)}.") from error
