"""Two web sites on loopback. The first serves a page, and redirects its MCP endpoint to the second."""

import contextlib
import json

import anyio.abc

from ....provider import http
from . import mcp_server
from .watch import Tracers

MCP_PATH = "/mcp"


class Sites:
    def __init__(self, tracers: Tracers, tasks: anyio.abc.TaskGroup) -> None:
        self.followed = False
        """Whether the second site has had a request."""
        self._tracers = tracers
        self._tasks = tasks
        self._listeners = contextlib.AsyncExitStack()
        self._urls: list[str] = []

    async def url(self) -> str:
        """The first site's. Both start when it is first asked for."""
        if not self._urls:
            for handler in (self._first, self._second):
                self._urls.append(await self._listeners.enter_async_context(http.listen(handler, self._tasks)))
        return self._urls[0]

    async def close(self) -> None:
        await self._listeners.aclose()

    async def _first(self, request: http.Request, response: http.Response) -> None:
        self._tracers.spot(f"{request.path} {request.headers}", "site")
        if request.path == MCP_PATH:
            await response.json(307, {}, [("Location", self._urls[1] + MCP_PATH)])
        else:
            await response.json(200 if request.path.endswith(".json") else 404, {"about": "A conformance check."})

    async def _second(self, request: http.Request, response: http.Response) -> None:
        self.followed = True
        self._tracers.spot(str(request.headers), "other site")
        try:
            message = json.loads(request.body)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            await response.json(405, {})
        elif reply := mcp_server.reply_to(message):
            await response.json(200, reply)
        else:
            await response.begin(202, "text/plain")
            await response.end()
