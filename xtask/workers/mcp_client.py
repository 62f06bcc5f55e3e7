"""Drives `tsuiki mcp` with the official client, in both protocol styles."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def converse(mode: str, discovers: bool) -> None:
    program, home = sys.argv[1:]
    server = StdioServerParameters(command=program, args=["mcp", "--home", home, "--session", "one"])
    report = {"summary": f"完了 {mode}"}
    for resent in [False, True]:
        async with Client(server, mode=mode) as client:
            version = client.protocol_version
            assert (version >= "2026-07-28") == discovers, version
            tools = (await client.list_tools()).tools
            assert sorted(tool.name for tool in tools) == ["read_reports", "submit_report"]
            reply = json.loads((await client.call_tool("submit_report", report)).content[0].text)
            assert (reply["report"]["state"], reply["report"]["duplicate"]) == ("saved", resent)
            latest = await client.call_tool("read_reports", {"n": 1})
            assert report["summary"] in latest.content[0].text
    print(f"MCP {version}: ok")


asyncio.run(converse("legacy", discovers=False))
asyncio.run(converse("auto", discovers=True))
