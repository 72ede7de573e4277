from chat_server import ChatServer
from model_rig import make_router, spec

from fixsmith.agents.asking import ask_typed
from fixsmith.contracts.build import Design
from fixsmith.contracts.control import Deadline

DESIGN = '{"language": "python", "summary": "", "files": [{"path": "a.py", "purpose": "", "exports": []}]}'


def test_a_server_gets_nested_shapes_written_out():
    with ChatServer([DESIGN]) as server:
        channel = make_router(spec(server)).channel("architect", 1, Deadline(60))
        assert ask_typed(channel, "design", "Plan it", Design).files[0].path == "a.py"
    schema = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["files"]["items"]["required"] == ["path", "purpose", "exports"]
    assert "$ref" not in str(server.requests[0].body)
