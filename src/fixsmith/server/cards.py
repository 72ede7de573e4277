"""The A2A card of a flow."""

from importlib.metadata import version
from typing import Any

from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict

from fixsmith.contracts.flows import SCHEMA_EXTENSION, FlowCard

PATCH_MODE = "text/x-diff"
MODES = ["application/json", "text/plain", "text/markdown", PATCH_MODE]


def agent_card(flow: FlowCard, url: str) -> AgentCard:
    description = flow.description or f"Runs the Fixsmith flow {flow.name}."
    takes, gives = (", ".join(each.get("properties", ())) for each in (flow.input_schema, flow.output_schema))
    schemas = {"inputSchema": flow.input_schema, "outputSchema": flow.output_schema}
    written: dict[str, Any] = {
        "name": flow.name,
        "description": description,
        "version": version("fixsmith"),
        "supportedInterfaces": [
            {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": each} for each in ("1.0", "0.3")
        ],
        "capabilities": {
            "streaming": True,
            "pushNotifications": False,
            "extensions": [
                {
                    "uri": SCHEMA_EXTENSION,
                    "description": "The JSON Schemas of each skill's input and output.",
                    "params": {flow.name: schemas},
                }
            ],
        },
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "defaultInputModes": MODES,
        "defaultOutputModes": MODES,
        "skills": [
            {
                "id": flow.name,
                "name": flow.name,
                "description": f"{description} Takes: {takes or 'nothing'}. Gives: {gives or 'a run'}.",
                "tags": ["code", flow.name],
                "inputModes": MODES,
                "outputModes": MODES,
            }
        ],
    }
    return ParseDict(written, AgentCard())
