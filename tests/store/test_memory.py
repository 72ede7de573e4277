import tempfile

import pymongo
import pytest
from servers import free_port, mongod

from fixsmith.api.remembering import remembered
from fixsmith.api.running import new_run
from fixsmith.config.serving import MemorySettings
from fixsmith.config.settings import UserSettings
from fixsmith.contracts.errors import BadInput
from fixsmith.contracts.run import Event
from fixsmith.flows.definition import flow_text
from fixsmith.store.mirror import Mirror, unmirrored_runs
from fixsmith.store.recalling import recall
from fixsmith.store.runs import RunRequest, RunStore

PLAIN = UserSettings()


def finish(store, report, repo="/shop", settings=PLAIN):
    """Stores a run as the end of a real one does. Returns it with its warnings."""
    inputs, warnings = {"report": report}, []
    request = RunRequest(snapshot="", flow=flow_text("fix"), inputs=inputs, test=None, settings=settings)
    result = new_run(request, repo, "finished")
    store.add(request, result)
    store.add_event(result.run, Event(kind="decision", text=report))
    with remembered(store, request, result, warnings.append):
        store.save(result)
    return result.run, warnings


def nearest(store, text, settings=PLAIN):
    return [each.run for each in recall(store, text, ["/shop"], settings, 5)]


def test_the_likest_run_of_the_same_project_comes_first(home):
    store = RunStore(home)
    wanted, _ = finish(store, "parseInvoice drops the discount")
    other, _ = finish(store, "The invoice page is slow")
    finish(store, "Login hangs")
    finish(store, "parseInvoice drops the discount", repo="/another")
    assert nearest(store, "discounts are dropped when parsing invoices") == [wanted, other]
    store.delete(wanted)
    assert nearest(store, "discount") == []


def test_embeddings_find_other_words_for_the_same_thing(home, monkeypatch):
    pytest.importorskip("fastembed", reason="ONNX Runtime has no release for this Python")
    monkeypatch.setenv("FASTEMBED_CACHE_PATH", f"{tempfile.gettempdir()}/fastembed_cache")
    name = "Xenova/all-MiniLM-L6-v2"
    store, settings = RunStore(home), UserSettings(memory=MemorySettings(embeddings=name))
    wanted, warnings = finish(store, "Cannot sign in with the right password", settings=settings)
    if warnings:
        pytest.skip(f"the model cannot be downloaded: {warnings[0]}")
    finish(store, "The chart has the wrong colours", settings=settings)
    assert nearest(store, "login fails", settings)[0] == wanted


def test_the_mirror_catches_up_after_an_outage_and_doubles_nothing(home, tmp_path, monkeypatch):
    port, store = free_port(), RunStore(home)
    uri = f"mongodb://127.0.0.1:{port}/traces?serverSelectionTimeoutMS=300&heartbeatFrequencyMS=500"
    monkeypatch.setenv("FIXSMITH_MONGODB_URI", uri)
    early, warnings = finish(store, "The invoice is wrong")
    assert "MongoDB cannot be reached" in warnings[0]
    assert (nearest(store, "invoice"), unmirrored_runs(store)) == ([early], {early})

    with mongod(tmp_path / "mongo", port), pymongo.MongoClient(port=port, host="127.0.0.1") as client:
        client.admin.command("ping")
        monkeypatch.setenv("FIXSMITH_MONGODB_URI", uri.replace("=300", "=20000"))
        late, warnings = finish(store, "Login hangs")
        store.save(store.get(early)[1])
        Mirror(store, PLAIN).catch_up()
        assert (warnings, unmirrored_runs(store)) == ([], set())
        assert sorted(each["_id"] for each in client.traces.traces.find()) == sorted([early, late])
        assert [each["number"] for each in client.traces.audit.find().sort("number")] == [1, 2]
        assert client.traces.memories.count_documents({}) == 2
        # Another machine's store has only the mirror to go by.
        (tmp_path / "other").mkdir()
        assert nearest(RunStore(tmp_path / "other"), "wrong invoices") == [early]

        # Neither a number past 64 bits nor a run past 16 MiB holds up the runs after it.
        for run, outputs in ((early, {"n": 2**70}), (late, {"text": "x" * 2**24})):
            store.save(store.get(run)[1].model_copy(update={"outputs": outputs}))
        assert (finish(store, "The chart is empty")[1], unmirrored_runs(store)) == ([], set())
        assert client.traces.traces.count_documents({"shortened": True}) == 2


def test_the_identity_lock_covers_the_mirror(home, monkeypatch):
    monkeypatch.setenv("FIXSMITH_MONGODB_URI", f"mongodb://127.0.0.1:{free_port()}/production")
    locked = UserSettings.model_validate({"operate": {"identity": {"mongodb_databases": ["staging"]}}})
    with pytest.raises(BadInput, match="`production`"):
        Mirror(RunStore(home), locked)
