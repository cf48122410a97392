"""The commented profile that `init` leaves when the agent did not get as far as the scripted provider."""

import json
from collections.abc import Sequence
from pathlib import Path

FILE = Path("agent-profile.toml")

_TEXT = """\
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


def text(command: Sequence[str]) -> str:
    return _TEXT.replace("COMMAND", json.dumps(list(command), ensure_ascii=False))
