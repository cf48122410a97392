"""A plain one-shot client on the official Python SDK: `sdk_client.py AGENT PROMPT`. SIGINT sends the cancel."""

import asyncio
import os
import signal
import sys

import acp
from acp.schema import AllowedOutcome, Implementation, TextContentBlock


class Printer:
    async def session_update(self, session_id, update, **_):
        if update.session_update == "agent_message_chunk":
            print(update.content.text, flush=True)

    async def request_permission(self, options, **_):
        return acp.RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=options[0].option_id))


async def main(agent: str, prompt: str) -> None:
    async with acp.spawn_agent_process(Printer(), agent) as (connection, _):
        await connection.initialize(protocol_version=1, client_info=Implementation(name="sdk-client", version="0"))
        session = (await connection.new_session(cwd=os.getcwd(), mcp_servers=[])).session_id
        asyncio.get_running_loop().add_signal_handler(
            signal.SIGINT, lambda: asyncio.ensure_future(connection.cancel(session_id=session))
        )
        answer = await connection.prompt(session_id=session, prompt=[TextContentBlock(type="text", text=prompt)])
        print(f"[{answer.stop_reason}]")


asyncio.run(main(*sys.argv[1:]))
