"""`acp-conform model` and `acp-conform agent`: the scripted model by itself, or behind a real agent on stdio."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import click

from .. import profiles
from ..config import Settings
from ..drivers.agent import standalone
from ..drivers.agent.subject import PROVIDER_ENV, provider_variables
from ..drivers.environment import Surroundings
from ..drivers.facts import AgentFacts
from ..drivers.target import Network, Target
from ..errors import ConformError
from ..profiles import AgentProfile
from ..runner import network
from ..runner.cleanup import cleaning_up
from ..runner.worker import event_loop
from ..trace.recording import close_stream
from ..trace.records import InvalidRequest, Record, Refusable
from .startup import require_posix

_script = click.argument("script", required=False, type=click.Path(path_type=Path, readable=False))


@click.command()
@_script
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1.  [default: a free one]")
def model(script: Path | None, port: int) -> int:
    """Serve the scripted model on loopback, in OpenAI's, Anthropic's and Google's APIs.

    It prints the variables that lead to it, and on stderr each request that a real API would refuse. With no
    SCRIPT it answers every prompt, and runs `echo` if one says "use a tool". Stop it with Ctrl-C.
    """
    require_posix()
    with _serving(script, AgentProfile(), Settings(), Network(), port) as place:
        click.echo("".join(f"export {key}={place.expand(value)}\n" for key, value in PROVIDER_ENV.items()), nl=False)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()
    return 0


@click.command()
@_script
@click.option("--profile", metavar="NAME|FILE", required=True, help="The agent to be; see `list profiles`.")
@click.option("--trace", metavar="FILE", help="Record the conversation there, for `acp-conform check`.")
@click.option("--network", "is_open", is_flag=True, help="Let the agent reach the network.")
def agent(script: Path | None, profile: str, trace: str | None, is_open: bool) -> int:
    """Be a real agent on stdio, with the scripted model behind it, a scratch HOME, no key and no network.

    Give this command to an editor as its agent. SCRIPT is as for `model`.
    """
    require_posix()
    settings = Settings(profile=profile, network=is_open)
    if not isinstance(chosen := profiles.for_run(settings), AgentProfile):
        raise ConformError(f"{profile} is the profile of a client; `list profiles` shows those of agents")
    front = _behind_a_front()
    with network.closing(settings) as closed, _serving(script, chosen, settings, closed) as place:
        threading.Thread(target=_stop_at_end_of, args=[front], daemon=True).start()
        tap = [sys.executable, "-m", "acp_conform", "record", "--trace", trace, "--"] if trace else []
        argv = [*tap, *map(place.expand, chosen.command)]
        try:
            code = subprocess.call(argv, env=place.environment(provider_variables(chosen)))
        except OSError as error:
            raise ConformError(f"cannot start {argv[0]}: {error.strerror}") from None
        except KeyboardInterrupt:
            return 0
        return code if code >= 0 else 128 - code


def _behind_a_front() -> int:
    """Clients end their agent with SIGKILL, which would leave the scratch folder behind. So the process that they
    started only waits, and a child does the work. The child gets a pipe that closes when the first has gone."""
    gone, held = os.pipe()
    if child := os.fork():
        for stream in (0, 1):
            close_stream(stream)
        sys.exit(abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
    os.close(held)
    os.setsid()
    return gone


def _stop_at_end_of(pipe: int) -> None:
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)


@contextlib.contextmanager
def _serving(
    script: Path | None, profile: AgentProfile, settings: Settings, closed: Network, port: int = 0
) -> Iterator[Surroundings]:
    turns = standalone.load_script(script) if script else []
    with cleaning_up() as scratch, event_loop() as loop, contextlib.ExitStack() as stack:
        target = Target(profile, settings, AgentFacts("scripted"), network=closed, scratch=scratch)
        server = standalone.serving(standalone.ScriptRouter(turns, target, _report), target, port)
        try:
            place = stack.enter_context(loop.wrap_async_context_manager(server))
        except OSError as error:
            raise ConformError(f"cannot listen on port {port}: {error.strerror}") from None
        yield place


def _report(record: Record) -> None:
    if isinstance(record, Refusable):
        click.echo(f"acp-conform: a real API would refuse this request: {record.why} ({record.cause})", err=True)
    elif isinstance(record, InvalidRequest):
        click.echo(f"acp-conform: refused {record.method} {record.path}: {record.why}", err=True)
