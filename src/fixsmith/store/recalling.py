"""Searches the memories where the most are: in MongoDB if it is there, else in the store."""

from collections.abc import Collection
from contextlib import suppress

from fixsmith.config.settings import UserSettings
from fixsmith.contracts.serving import Memory
from fixsmith.store.memory import nearest
from fixsmith.store.mirror import Mirror, MirrorDown, is_mirrored
from fixsmith.store.runs import RunStore


def recall(
    store: RunStore, text: str, repos: Collection[str], settings: UserSettings, limit: int
) -> list[Memory]:
    if is_mirrored():
        with suppress(MirrorDown):
            # It finds nothing among memories that were copied under other embeddings.
            if found := Mirror(store, settings).nearest(text, repos, limit):
                return found
    return nearest(store.engine, text, repos, settings.memory, limit)
