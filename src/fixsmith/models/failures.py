"""Reads a provider's error: whether to try again, what it reveals, and what to tell the user."""

import re
from urllib.parse import urlsplit

from pydantic_ai.exceptions import (
    ModelAuthenticationError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelEmptyResponseError,
    ModelHTTPError,
    ModelQuotaExceededError,
    ModelTimeoutError,
)
from pydantic_ai.messages import ModelResponse

from fixsmith.config.settings import ModelSpec
from fixsmith.models.names import COMPATIBLE, key_variable, read_key, split_name
from fixsmith.repo.excerpts import clip

_OVERFLOW = re.compile(
    r"""(?ix) context.(length|size|window) | maximum\ (model|context)\ length | (prompt|input)\ is\ too\ long
    | reduce\ the\ length\ of\ the\ messages | input\ token\ count .* exceeds"""
)
_WINDOW = re.compile(
    r"""(?x) (?: n_ctx\W+ | context\ (?:length|size|window) (?:\ is|\ of)? (?:\ only)? \ \(?
    | tokens\ >\  | allowed\ \(? | \(TPM\):\ Limit\  ) (\d{3,})"""
)
_REPLY_LIMIT = re.compile(
    r"""(?x) max_(?:completion_|output_)?tokens .{0,60}?
    (?: supports\ at\ most\  | less\ than\ or\ equal\ to\ `? | \ is\ \[1,[ ]
    | (?<=tokens):\ \d+\ >\  ) (\d{3,})"""
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit.balance|(spend|usage)_limit_|RequestsPerDay"
)
_WAIT = re.compile(r"(?:try again in|retry in|retryDelay\W+) ?(?:(\d+)m)?(\d+(?:\.\d+)?)s")


def status(error: Exception) -> int | None:
    return error.status_code if isinstance(error, ModelHTTPError) else None


def is_overflow(error: Exception) -> bool:
    code, said = status(error), str(error)
    stated = code in (400, 422, 500, 502) and bool(_OVERFLOW.search(said))
    # No wait makes room for a request that is larger than a whole minute's allowance.
    too_large = code == 413 or (code == 429 and "Request too large" in said)
    return isinstance(error, ModelContextWindowExceededError) or stated or too_large


def stated_window(error: Exception) -> int | None:
    match = _WINDOW.search(str(error))
    return int(match[1]) if match else None


def stated_reply_limit(error: Exception) -> int | None:
    match = _REPLY_LIMIT.search(str(error)) if status(error) in (400, 422) else None
    return int(match[1]) if match else None


def stated_wait(error: Exception) -> float | None:
    if header := getattr(error, "retry_after", None):
        return float(header)
    match = _WAIT.search(str(error))
    return 60 * int(match[1] or 0) + float(match[2]) if match else None


def is_passing(error: Exception, has_answered: bool) -> bool:
    """Whether the same request may work later. A server that was never reached is taken to be absent."""
    if code := status(error):
        temporary = code in (402, 408, 409, 429) or code >= 500 or is_bad_sample(error)
        return temporary and code != 501 and not _out_of_credit(error)
    if isinstance(error, ModelConnectionError):
        return (has_answered or error.phase == "read") and not _is_silence(error)
    return isinstance(error, ModelEmptyResponseError)


def is_bad_sample(error: Exception) -> bool:
    """Groq and Ollama answer with an error when what the model wrote does not parse."""
    return bool(re.search("tool_use_failed|json_validate_failed|error parsing tool call", str(error)))


def passes_slowly(error: Exception) -> bool:
    """Rate limits go by the minute, and llama.cpp answers 503 until its model is in memory."""
    return status(error) in (429, 529) or "Loading model" in str(error)


def _is_silence(error: Exception) -> bool:
    return isinstance(error, ModelTimeoutError) and error.phase == "read"


def _out_of_credit(error: Exception) -> bool:
    if status(error) == 402:
        # OpenRouter names a wait when the credit is only held by other requests.
        return not stated_wait(error)
    return isinstance(error, ModelQuotaExceededError) or bool(_NO_CREDIT.search(str(error)))


def explain(spec: ModelSpec, error: Exception) -> str:
    """One line with the cause and the next step."""
    provider, name = split_name(spec)
    where = _shown(spec.base_url or "")
    who = f"{spec.name} at {where}" if where else spec.name
    said, code = _message(error, read_key(spec)), status(error)
    if _is_silence(error):
        return f"{who} took the request and did not answer: resume the run later, or add a fallback model."
    if isinstance(error, ModelConnectionError) and not code:
        is_own = where or provider == "ollama"
        step = "start the server, or correct its address" if is_own else "check the network"
        return f"{who} cannot be reached ({said}): {step}."
    if isinstance(error, ModelHTTPError) and (target := (error.headers or {}).get("location")):
        return f"{who} redirects to {_printable(_shown(target))}: if you trust that, use it as the address."
    if _out_of_credit(error):
        return f"{who} has no credit or quota left ({said}): resume the run when it has."
    variable = key_variable(spec) or "its variable"
    if code == 403:
        return f"{who} refused the request ({said}): check what the key in {variable} may do."
    if isinstance(error, ModelAuthenticationError) or code == 401:
        return f"{who} refused the key (HTTP {code}): set a valid one in {variable}."
    if code == 404:
        step = f"run `ollama pull {name}`" if provider == "ollama" else "check the model's name"
        step += " and the address, which often ends in /v1" if provider == COMPATIBLE else ""
        return f"{who} was not found ({said}): {step}."
    if is_passing(error, has_answered=True):
        said = f"HTTP {code}, {said}" if code else said
        return f"{who} is busy or failing ({said}): resume the run later, or add a fallback model."
    return f"{who} failed ({said}): check the model's name, address and credentials."


def explain_refusal(spec: ModelSpec, response: ModelResponse) -> str:
    details = response.provider_details or {}
    why = next(filter(None, map(details.get, ("refusal", "block_reason", "finish_reason"))), "content filter")
    return (
        f"{spec.name} declined to answer ({_printable(str(why))}): reword the request, or use another model."
    )


def _shown(url: str) -> str:
    """Without the parts that can hold a key."""
    address = urlsplit(url)
    return address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()


def _message(error: Exception, key: str | None) -> str:
    body: object = error.body if isinstance(error, ModelHTTPError) else error
    # Gemini's compatible endpoint answers with a list.
    body = body[0] if isinstance(body, list) and body else body
    body = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(body, dict):
        # OpenRouter's own message is only "Provider returned error".
        behind = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
        body = behind or body.get("message") or body.get("detail") or body
    text = str(body or type(error).__name__)
    return _printable(text.replace(key, "***") if key else text)


def _printable(text: str) -> str:
    text = clip(text, 80, tail=0)
    return " ".join("".join(each if each.isprintable() else " " for each in text).split()).rstrip(".")
