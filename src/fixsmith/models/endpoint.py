"""One model, what the run has learned about it, and a request to it that outlasts passing failures."""

import random
from asyncio import sleep
from collections.abc import Sequence
from itertools import count

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from fixsmith.config.settings import ModelSpec
from fixsmith.contracts.errors import ModelUnavailable
from fixsmith.models import failures
from fixsmith.models.errors import FeatureRefused, WindowExceeded

RETRIES = 4
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
_ASSUMED_WINDOW = 32_768
_USUAL_REPLY_TOKENS = 8192


class Endpoint:
    def __init__(
        self, spec: ModelSpec, model: Model, window: int | None, tools: bool | None, hosted: bool = False
    ) -> None:
        self.spec = spec
        known = [size for size in (spec.context_tokens, window) if size]
        self.window = min(known, default=_ASSUMED_WINDOW)
        self.tools = tools if spec.tools is None else spec.tools
        """Whether it calls tools; None until a reply shows."""
        self.prefill = not hosted
        """Whether it continues an answer that was begun for it, as far as is known."""
        self.reasons = False
        """Whether it has spent a whole short reply on reasoning, which counts towards the cap."""
        self.tokens_per_second = 0.0
        """The best pace seen, reading and writing together; zero before the first reply."""
        self._model, self._hosted = model, hosted
        self._longest_reply = self.window
        self._has_answered = self._has_continued = False

    @property
    def reply_tokens(self) -> int:
        wanted = self.spec.reply_tokens or min(_USUAL_REPLY_TOKENS, self.window // 4)
        return min(wanted, self.window // 2, self._longest_reply)

    def cap(self, settings: ModelSettings) -> int:
        """The longest reply to ask for. A sample that ends at a stop sequence is worth no reasoning."""
        if self.reasons and "stop_sequences" not in settings:
            return self.reply_tokens
        return min(settings.get("max_tokens", self.reply_tokens), self.reply_tokens)

    def too_small(self) -> WindowExceeded:
        return WindowExceeded(
            f"The prompt does not fit the {self.window}-token window of {self.spec.name}: "
            "give the server a larger one and set context_tokens, or use another model."
        )

    async def request(
        self,
        messages: list[ModelMessage],
        tools: Sequence[ToolDefinition],
        settings: ModelSettings,
        size: int,
    ) -> ModelResponse:
        """`size` is the estimated size of the prompt. After an overflow, `window` is smaller."""
        if self._hosted:
            # Their newer models refuse sampling settings, and cache a prompt only when asked to.
            settings = {"max_tokens": settings["max_tokens"], "cache": True, "max_retries": 0}
        parameters = ModelRequestParameters(function_tools=list(tools))
        prefilled = isinstance(messages[-1], ModelResponse)
        for tries in count():
            try:
                response = await model_request(
                    self._model, messages, model_settings=settings, model_request_parameters=parameters
                )
                break
            except Exception as error:
                if (most := failures.stated_reply_limit(error)) and most < settings["max_tokens"]:
                    self._longest_reply = most
                    return await self.request(messages, tools, {**settings, "max_tokens": most}, size)
                self._learn(error, bool(tools), prefilled, size + settings["max_tokens"])
                growth = 4 if failures.passes_slowly(error) else 2
                backoff = FIRST_WAIT_SECONDS * growth**tries * random.uniform(1, 1.25)
                wait = failures.stated_wait(error) or backoff
                passing = failures.is_passing(error, self._has_answered)
                if not passing or tries == RETRIES or wait > LONGEST_WAIT_SECONDS:
                    raise ModelUnavailable(failures.explain(self.spec, error)) from error
                await sleep(wait)
        self._has_answered = True
        self._has_continued |= prefilled
        return response

    def _learn(self, error: Exception, with_tools: bool, prefilled: bool, size: int) -> None:
        """Raises if `error` shows a limit of the model that the next request can respect."""
        if failures.is_overflow(error):
            stated = failures.stated_window(error)
            # A request that should have fitted shows that the estimate runs low for this tokenizer.
            self.window = stated if stated and stated < size else min(size, self.window) * 2 // 3
            raise self.too_small() from error
        if failures.is_bad_sample(error):
            return
        # A chat template that rejects a request makes some servers answer 500.
        if failures.status(error) not in (400, 422, 500, 501):
            return
        if prefilled and not self._has_continued:
            self.prefill = False
        elif with_tools and self.tools is None and "tool" in str(error).lower():
            self.tools = False
        else:
            return
        raise FeatureRefused(failures.explain(self.spec, error)) from error
