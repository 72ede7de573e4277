"""The MCP tools, over HTTP and on stdio."""

import asyncio

import httpx2
from harness import FIXSMITH
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from served_project import PATCH
from servers import TOKEN, until


async def use_tools(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools.keys() == {"locate", "map", "diagnose", "verify", "review", "fix"}
    assert all(tool.input_schema and tool.output_schema for tool in tools.values())
    located = await client.call_tool("locate", {"report": "total adds the count"})
    assert located.structured_content["functions"][0]["name"] == "total"
    assert "total" in (await client.call_tool("map", {})).structured_content["map"]
    told = []

    async def note(progress, total, message):
        told.append(message)

    review = await client.call_tool("review", {"patch": PATCH.format("(")}, progress_callback=note)
    assert (review.structured_content["review"]["decision"], bool(told)) == ("BLOCK", True)
    refused = await client.call_tool("verify", {"patch": "not a patch"})
    assert refused.is_error and "patch" in refused.content[0].text
    misspelt = await client.call_tool("verify", {"diff": PATCH})
    assert misspelt.is_error and "no argument `diff`" in misspelt.content[0].text


def test_mcp_over_http(served):
    async def session():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False)
        async with Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client:
            await use_tools(client)
            slow = asyncio.create_task(client.call_tool("diagnose", {"report": "HANG in total"}))
            await asyncio.to_thread(until, lambda: any("HANG in" in r.text for r in served.model.requests))
            slow.cancel()

    asyncio.run(session())
    until(lambda: "HANG in total" in served.http.get("/api/runs?status=cancelled").text)


def test_mcp_on_stdio(served, home):
    async def session():
        arguments = ["mcp", "--repo", str(served.project)]
        server = StdioServerParameters(command=FIXSMITH, args=arguments, env={"FIXSMITH_HOME": str(home)})
        async with Client(server) as client:
            await use_tools(client)
            proof = await client.call_tool("verify", {"patch": PATCH.format("price * count")})
            assert proof.structured_content["verdict"] == "proven"

    asyncio.run(session())
