"""The recipes for an author's own tests pass with a client that tells its user of an error, and else print why not."""

import subprocess
import sys
from pathlib import Path

import pytest

import support

pytestmark = pytest.mark.interop
PAGE = "docs/reference/recipes.md"
CLIENT = """
import json, os, subprocess, sys

def prompt_once(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        def call(method, **params):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=agent.stdin, flush=True)
            return next(each for each in map(json.loads, agent.stdout) if each.get("id") == method)

        call("initialize", protocolVersion=1)
        session = call("session/new", cwd="/", mcpServers=[])["result"]["sessionId"]
        error = call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Hello."}])["error"]
    return os.environ.get("SAYS") or error["message"]

if __name__ == "__main__":
    print(prompt_once(sys.argv[1:]), end="")
"""
"""The other two languages call this one."""
RUNNERS = {
    "python": ("test_it.py", {}, [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]),
    "js": (
        "it.test.mjs",
        {
            "client.mjs": 'import { execFileSync } from "node:child_process";\n'
            'export const promptOnce = (argv) => execFileSync("python", ["client.py", ...argv], { encoding: "utf8" });'
        },
        ["vitest", "run"],
    ),
    "rust": (
        "tests/it.rs",
        {
            "Cargo.toml": '[package]\nname = "my_client"\nversion = "0.1.0"\nedition = "2021"',
            "src/lib.rs": "pub fn prompt_once(argv: &[&str]) -> String {\n"
            '    let done = std::process::Command::new("python").arg("client.py").args(argv).output().unwrap();\n'
            "    String::from_utf8(done.stdout).unwrap()\n}",
        },
        ["cargo", "test", "--offline", "--test", "it"],
    ),
}


@pytest.mark.parametrize("language", RUNNERS)
def test_a_recipe_passes_a_sound_client_and_prints_the_finding_of_another(language, installed, tmp_path):
    name, others, command = RUNNERS[language]
    for path, text in {name: support.examples(PAGE, language)[0], "client.py": CLIENT, **others}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    (tmp_path / "node_modules").symlink_to(installed("vitest").folder / "node_modules")
    path = f"{Path(sys.executable).parent}:{installed('vitest').path}"
    for says in ("", "Something went wrong."):
        env = support.environment({"PATH": path, "SAYS": says})
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
        output = done.stdout + done.stderr
        assert (bool(done.returncode), "FAIL client.error-shown" in output) == (bool(says), bool(says)), output
