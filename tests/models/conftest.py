import asyncio

import pytest

from fixsmith.models import endpoint


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, which are noted instead of taken."""
    noted = []

    async def note(seconds):
        noted.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(endpoint, "sleep", note)
    return noted
