"""One prompt turn: model rounds until the model is done, and then the stop reason and usage."""

import asyncio
import contextlib
from collections import Counter
from typing import Any

from ..reference_client.link import in_background
from . import choices, commands, model, prompts, toolbox
from .faults import fault, trait
from .peer import Json, RpcError
from .reply import SYSTEM, Reply
from .session import Session, new_id

RETRIES = 2
BACKOFF = 0.3
CONTEXT_WINDOW = 200_000
_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_WITHDRAWN = {"code": -32800, "message": "Request cancelled"}


class Turn:
    def __init__(self, session: Session, request_id: Any, prompt: list[Json], key: str | None = None) -> None:
        self.session = session
        self.request_id = request_id
        self.failed = False
        self.answered = False
        self.model = choices.current(session, "model")
        """The one that was chosen when the prompt came."""
        self._prompt = prompt
        self._key = key
        self._withdrawn = False
        self._cancelled = False
        self._backing_off = False
        self._replies: list[Reply] = []
        self._work: asyncio.Task[str] | None = None

    def cancel(self) -> None:
        """Stop the turn. It may not have begun yet, and a second cancel does nothing."""
        if not self._cancelled and self._work:
            self._work.cancel()
        self._cancelled = True

    def withdraw(self) -> None:
        """`$/cancel_request` for the prompt. In v2 that is too late once the prompt has been inserted."""
        if not self.answered:
            self._withdrawn = True
            self.cancel()

    async def play(self) -> None:
        session = self.session
        async with session.busy:
            if self._withdrawn and session.peer.version >= 2:
                session.peer.send(id=self.request_id, error=_WITHDRAWN)
                return
            self._accept()
            try:
                if not self._cancelled:
                    self._work = asyncio.create_task(self._converse())
                    await asyncio.wait([self._work])
                if self._cancelled or not self._work:
                    await self._end_cancelled()
                else:
                    self._end(self._work.result())
            except model.ProviderError as error:
                self._end_failed(str(error))
            except RpcError as error:
                self._end(error=error.body)
            session.last_text = "".join(reply.text for reply in self._replies)

    def _accept(self) -> None:
        session, id = self.session, new_id()
        session.messages.append(prompts.message_of(self._prompt))
        if session.peer.version >= 2:
            self.answered = True
            session.keys |= {self._key: id} if self._key else {}
            session.peer.send(id=self.request_id, result={"messageId": id})
            session.update("user_message", messageId=id, content=self._prompt)
            session.update("state_update", state="running")
        else:
            session.transcript += [{"sessionUpdate": "user_message_chunk", "content": block} for block in self._prompt]
        if fault("leak-old-text") and session.last_text:
            session.say(session.last_text, id)

    async def _converse(self) -> str:
        if self.session.has_failed and fault("stuck-after-error"):
            raise RpcError(-32603, "A turn is already running.")
        self.session.approved = False
        if commands.handled(self.session, self._prompt[0].get("text", "") if self._prompt else ""):
            return "" if fault("command-without-reason") else "end_turn"
        if trait("side-requests"):
            naming = {"role": "system", "content": "Name this conversation."}
            await _side_request(self.session, [naming, *self.session.messages])
        failures = 0
        while True:
            reply = Reply(self.session)
            self._replies.append(reply)
            try:
                await reply.play()
            except model.ProviderError as error:
                if error.overflow and fault("retry-overflow-for-ever"):
                    await asyncio.sleep(BACKOFF)
                    continue
                failures += 1
                if not error.retryable or failures > RETRIES or trait("no-retry"):
                    raise
                if fault("end-before-retry"):
                    in_background(_retry_later(self.session))
                    return "end_turn"
                self._notice("The request failed. Trying again.")
                self._backing_off = True
                await asyncio.sleep(BACKOFF * failures)
                self._backing_off = False
                continue
            self._report_context(reply)
            if reply.finish not in _STOP_REASONS and not (reply.text or reply.calls):
                if fault("hang-on-empty-reply"):
                    await asyncio.Event().wait()
                self.session.say("The model gave an empty reply.")
            if reply.finish != "tool_calls" or not reply.calls:
                self._notice("Finished. Type /status for more.")
                return _STOP_REASONS.get(reply.finish or "", "end_turn")

    def _notice(self, text: str) -> None:
        if trait("own-notices"):
            self.session.say(f"\n\n_{text}_\n\n")

    def _report_context(self, reply: Reply) -> None:
        if not reply.usage:
            return
        session, used = self.session, reply.usage["prompt_tokens"] + reply.usage["completion_tokens"]
        if fault("summed-context"):
            used += session.context
        elif fault("stale-context"):
            used = session.context or used
        session.context = used
        session.update("usage_update", used=used, size=CONTEXT_WINDOW)

    async def _end_cancelled(self) -> None:
        session = self.session
        if trait("slow-stop") or fault("slow-cancel"):
            await asyncio.sleep(3 if fault("slow-cancel") else 0.5)
        if fault("error-on-cancel"):
            raise RpcError(-32603, "The operation was aborted.")
        if self._withdrawn:
            self._end(error=_WITHDRAWN)
            return
        thinking = any(reply.thought and not (reply.text or reply.calls) for reply in self._replies[-1:])
        mistaken = (
            (fault("end-turn-in-backoff") and self._backing_off)
            or (fault("end-turn-after-error") and session.has_failed)
            or (fault("end-turn-while-thinking") and thinking)
        )
        self._end("end_turn" if mistaken else "cancelled")
        if fault("update-after-cancel"):
            session.say("Stopped.", "stopped")
        if fault("request-after-cancel"):
            in_background(_side_request(session, [SYSTEM, *session.messages[:-1]]))

    def _end_failed(self, message: str) -> None:
        self.failed = self.session.has_failed = True
        if trait("errors-as-text") or fault("swallow-errors"):
            if not fault("swallow-errors"):
                self.session.say(message)
            self._end("end_turn")
        else:
            self._end(error={"code": -32603, "message": message})

    def _end(self, stop_reason: str = "error", error: Json | None = None) -> None:
        session, ending = self.session, {"stopReason": stop_reason or None, **self._usage()}
        session.save()
        if session.peer.version >= 2:
            session.update("state_update", state="idle", **ending, **({"error": error} if error else {}))
        elif error:
            session.peer.send(id=self.request_id, error=error)
        else:
            session.peer.send(id=self.request_id, result=ending)
        if trait("side-requests"):
            suggest = [
                {"role": "assistant", "content": "..."},
                {"role": "user", "content": "Suggest what to ask next."},
            ]
            in_background(_side_request(session, [SYSTEM, *session.messages, *suggest]))

    def _usage(self) -> Json:
        used: Counter[str] = Counter()
        counted = self._replies[-1:] if fault("last-usage-only") else self._replies
        for reply in counted:
            if reply.usage:
                used.update(inputTokens=reply.usage["prompt_tokens"], outputTokens=reply.usage["completion_tokens"])
        self.session.usage += used
        used = self.session.usage if trait("session-usage") else used
        if used:
            return {
                "usage": {key: used[key] for key in ("inputTokens", "outputTokens")} | {"totalTokens": used.total()}
            }
        return {"usage": None} if trait("null-usage") else {}


async def _side_request(session: Session, messages: list[Json]) -> None:
    with contextlib.suppress(model.ProviderError):
        async for _ in model.complete(choices.current(session, "model"), messages, toolbox.offered(session)):
            pass


async def _retry_later(session: Session) -> None:
    await asyncio.sleep(2 * BACKOFF)
    await Reply(session).play()
