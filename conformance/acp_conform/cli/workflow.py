"""The GitHub workflow that `init` writes, which installs this tool from where it came and runs the gate."""

import json
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit

from ..protocol import dig

FILE = Path(".github/workflows/acp-conform.yml")

_TEXT = """\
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


def _source() -> str:
    """The commit that this copy was installed from, if that was over https; or else an address to fill in."""
    try:
        origin = json.loads(distribution("acp-conform").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {}
    url, commit = urlsplit(origin.get("url", "")), dig(origin, "vcs_info", "commit_id")
    is_remote = url.scheme == "https" and commit
    return (
        f"git+https://{url.hostname}{url.path}@{commit}"
        if is_remote
        else "git+https://github.com/OWNER/acp-conform@COMMIT"
    )


def text() -> str:
    builds = [f"      - run: {command}\n" for file, command in _BUILDS.items() if Path(file).exists()]
    return _TEXT.format(build="".join(builds[:1]), source=_source())
