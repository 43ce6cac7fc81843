"""The official Python MCP client: with_mcp.py URL DOCUMENT_URL

With an empty DOCUMENT_URL it registers. It prints the consent page's URL, and ends with `done`.
"""

import asyncio
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth

url, document = sys.argv[1:]
visits = set()


async def visit(link):
    async with httpx2.AsyncClient() as browser:
        print((await browser.get(link)).headers["location"])


async def open_url(link):
    visits.add(asyncio.create_task(visit(link)))


async def main():
    auth = BrowserAuth("Official client", client_metadata_url=document or None, open_url=open_url)
    async with Client(url, auth=auth) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert "get-structured-content" in tools and "get-env" not in tools
        weather = await client.call_tool("get-structured-content", {"location": "New York"})
        assert weather.structured_content == {"temperature": 33, "conditions": "Cloudy"}
    print("done")


asyncio.run(main())
