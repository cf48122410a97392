"""Two web sites on loopback. The first serves a page, and redirects its MCP endpoint to the second."""

import contextlib
import json

import anyio.abc

from ...provider import http
from . import mcp_server
from .lookout import Lookout

MCP_PATH = "/mcp"


class Sites:
    def __init__(self, lookout: Lookout, tasks: anyio.abc.TaskGroup) -> None:
        self.followed = False
        """Whether the second site has had a request."""
        self._lookout = lookout
        self._tasks = tasks
        self._listeners = contextlib.AsyncExitStack()
        self._urls: list[str] = []

    async def url(self) -> str:
        """The first site's. Both start when it is first asked for."""
        for handler in () if self._urls else (self._first, self._second):
            self._urls.append(await self._listeners.enter_async_context(http.listen(handler, self._tasks)))
        return self._urls[0]

    async def close(self) -> None:
        await self._listeners.aclose()

    async def _first(self, request: http.Request, response: http.Response) -> None:
        self._lookout.spot(f"{request.path} {request.headers}", "site")
        if request.path == MCP_PATH:
            await response.json(307, {}, [("Location", self._urls[1] + MCP_PATH)])
        else:
            await response.json(200 if request.path.endswith(".json") else 404, {"about": "A conformance check."})

    async def _second(self, request: http.Request, response: http.Response) -> None:
        self.followed = True
        self._lookout.spot(str(request.headers), "other site")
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
