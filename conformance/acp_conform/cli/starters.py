"""The files that `init` writes for the user to complete: a profile, and a GitHub workflow."""

import json
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit

from ..protocol import dig

PROFILE_FILE = Path("agent-profile.toml")
WORKFLOW_FILE = Path(".github/workflows/acp-conform.yml")

_PROFILE = """\
# How acp-conform starts this agent. Its HOME is empty, so none of your logins or config files apply.
# Tell it below, in the way that its own manual gives for a custom model provider:
#   the URL    {provider_url}/v1 for OpenAI Chat Completions or Responses; {provider_url} for Anthropic or Gemini
#   the key    any text, such as "dummy"
#   the model  any name that the agent accepts
# {provider_url}, {home} and {workspace} are filled in at each start.

# Add the options that it needs, such as one that names the model or switches its shell tool on.
command = COMMAND

# If it wants `authenticate` before a session: the id of one of its methods.
# auth_method = "api-key"

# If `init` finds no shell tool: the name of the tool that runs commands.
# shell_tool = "run_command"

# If it reads variables. Once [env] or [files] mentions the provider's URL, OPENAI_BASE_URL and the like are not set.
[env]
# MY_AGENT_BASE_URL = "{provider_url}/v1"
# MY_AGENT_API_KEY = "dummy"
# MY_AGENT_MODEL = "fake-model"

# If it reads a config file. A path is under HOME, or begins with {workspace}.
[files]
# ".config/my-agent/config.json" = '''
# {"baseUrl": "{provider_url}/v1", "apiKey": "dummy", "model": "fake-model"}
# '''
"""
_WORKFLOW = """\
name: acp-conform
on: [push, pull_request]
jobs:
  conform:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      # Install and build the agent here, so that the command in acp-conform.toml starts it.
{build}      - run: pipx install {source}
      - run: acp-conform run --html acp-conform-report.html
      - uses: actions/upload-artifact@v4
        if: ${{{{ failure() }}}}
        with:
          name: acp-conform
          path: |
            acp-conform-report.html
            acp-conform-traces
"""
_BUILDS = {
    "package-lock.json": "npm ci && npm run build --if-present",
    "Cargo.toml": "cargo build",
    "go.mod": "go build",
    "pyproject.toml": "pip install .",
    "requirements.txt": "pip install -r requirements.txt",
}


def profile(command: Sequence[str]) -> str:
    """A commented one, for an agent that did not get as far as the scripted provider."""
    return _PROFILE.replace("COMMAND", json.dumps(list(command), ensure_ascii=False))


def _source() -> str:
    """The commit that this copy was installed from, if that was over https; or else an address to fill in."""
    try:
        origin = json.loads(distribution("acp-conform").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {}
    url, commit = urlsplit(origin.get("url", "")), dig(origin, "vcs_info", "commit_id")
    if url.scheme == "https" and commit:
        return f"git+https://{url.hostname}{url.path}@{commit}"
    return "git+https://github.com/OWNER/acp-conform@COMMIT"


def workflow() -> str:
    """It installs this tool from where it came, and runs the gate."""
    builds = [f"      - run: {command}\n" for file, command in _BUILDS.items() if Path(file).exists()]
    return _WORKFLOW.format(build="".join(builds[:1]), source=_source())
