"""A file as people save it gives the same result as a clean one, or a message that names the cause."""

import json
import re
import shlex
from dataclasses import asdict, replace

import pexpect
import pytest

import support
from acp_conform import config, files, profiles, scenario
from acp_conform.errors import ConformError
from acp_conform.mock_agents.player import script
from acp_conform.results import baseline
from acp_conform.trace import io as trace_io

SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "two BOMs": lambda text: f"\ufeff{text}".encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n  \n") + "\n\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "PowerShell": lambda text: b"\xff\xfe" + text.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 big-endian": lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
    "UTF-16 without a BOM": lambda text: text.encode("utf-16-le"),
}
MESSAGE = {"from": "client", "message": {"jsonrpc": "2.0", "method": "_café"}}
KINDS = {
    "acp-conform.toml": (
        'command = ["café"]\ntimeout = 5\n[rules]\nusage.omitted = "off"\n',
        lambda path: config.load({}, path),
    ),
    "profile.toml": ('command = ["café"]\n[env]\nA = "b"\n', lambda path: profiles.load(str(path))),
    "scenario.yaml": (
        "title: café\nsteps:\n  - prompt: Hello\n  - wait: turn_end\n",
        lambda path: [replace(each, path=None) for each in scenario.load(path, "id")],
    ),
    "script.yaml": ("turns:\n  - - say: café\n    - end: end_turn\n", lambda path: script.load(str(path), {}).turns),
    "baseline.txt": (
        "format = 1\ncatalogue = 1\n[fail]\ncafé.yaml  v1  agent  stop.cancelled  # why\n",
        lambda path: asdict(replace(baseline.load(path), comments={})),
    ),
    "trace.jsonl": (
        (json.dumps(MESSAGE, ensure_ascii=False) + "\n") * 2,
        lambda path: [record for _, record in trace_io.read(path, pytest.fail)],
    ),
}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(12))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "my fïles 測試").mkdir()
    return folder


@pytest.mark.parametrize("name", KINDS)
def test_every_way_of_saving_reads_like_a_clean_file(folder, name):
    text, load = KINDS[name]
    (folder / name).write_bytes(text.encode())
    clean = load(folder / name)
    assert "café" in repr(clean)
    for way, save in SAVED.items():
        (folder / name).write_bytes(save(text))
        assert load(folder / name) == clean, way


@pytest.mark.parametrize("name", KINDS)
def test_a_legacy_encoding_is_named_and_never_misread(folder, name):
    text, load = KINDS[name]
    (folder / name).write_bytes(text.encode("cp1252"))
    with pytest.raises(ConformError, match=rf"{name}:\d: not UTF-8"):
        load(folder / name)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("acp-conform.toml", "stop_wait = 1", "stop_wait: unknown key; did you mean 'stop-wait'"),
        ("acp-conform.toml", '[rules]\n"usage.omited" = "off"', "did you mean 'usage.omitted'"),
        ("acp-conform.toml", '[rules]\nusage.omitted = "warn"', "did you mean 'warning'"),
        ("acp-conform.toml", 'command = "node agent.js"', "command: expected a list"),
        ("acp-conform.toml", "timeout = inf", "not a finite number"),
        ("acp-conform.toml", "strict = True", "lower case"),
        ("acp-conform.toml", 'json = "C:\\Users\\me.json"', "single quotes"),
        ("acp-conform.toml", "format = 2", "upgrade acp-conform"),
        ("acp-conform.toml", "strict = true\ntimeout =\xa05", "line 2 has a no-break space"),
        ("scenario.yaml", "```yaml\nsteps: []\n```", "remove the Markdown fence"),
        ("profile.toml", 'comand = ["x"]', "did you mean 'command'"),
        ("scenario.yaml", "title: x\nstep: []", "scenario.yaml:2: step: unknown key; did you mean 'steps'"),
        ("scenario.yaml", "steps:\n\t- cancel", "scenario.yaml:2: .* not tabs"),
        ("scenario.yaml", "steps: []\nsteps: []", "scenario.yaml:2: the key 'steps' is repeated"),
        ("scenario.yaml", "steps:\n  - prompt: {text: {{x}}}", "scenario.yaml:2: a key must be text"),
        ("scenario.yaml", "steps:\n  - prompt: \x1b", "scenario.yaml:2: .* control character"),
        ("scenario.yaml", "# nothing yet", "the file is empty"),
        ("scenario.yaml", "- cancel", "expected a table"),
        ("scenario.yaml", "steps: !!python/object/apply:os.getcwd []", "only plain data"),
        ("scenario.yaml", "steps: &loop [*loop]", "once its aliases are expanded"),
        ("scenario.yaml", BOMB, "once its aliases are expanded"),
        ("scenario.yaml", f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "once its aliases are expanded"),
        ("scenario.yaml", "[" * 2000, "nested too deeply"),
        ("script.yaml", "turns:\n  - - sya: x", "did you mean 'say'"),
        ("script.yaml", BOMB, "once its aliases are expanded"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named(folder, name, text, said):
    (folder / name).write_text(text)
    with pytest.raises(ConformError, match=said):
        KINDS[name][1](folder / name)


def test_yaml_holds_only_what_json_can(folder):
    (folder / "a.yaml").write_text("base: &b {on: 2026-01-01, 400: .inf}\nmore: {<<: *b}")
    assert files.load_yaml(folder / "a.yaml")["more"] == {"on": "2026-01-01", "400": ".inf"}


def test_a_whole_run_on_such_files_in_an_ascii_locale(folder):
    def save(name, text):
        (folder / name).write_bytes(SAVED["PowerShell"](text))

    save("acp-conform.toml", 'profile = "my agént.toml"\nscenario = ["my scénario.yaml"]\nbaseline = "known ü.txt"\n')
    save("my agént.toml", profiles.built_in()["reference"].read_text() + '[env]\nREFERENCE_FAULTS = "zero-usage"\n')
    save("my scénario.yaml", scenario.built_in()["agent/turn/no-usage"].read_text())
    save("known ü.txt", "format = 1\ncatalogue = 1\n[fail]\nmy scénario.yaml v1 agent usage.omitted\n")
    env = {"LC_ALL": "C", "TMPDIR": str(folder), "PYTHONIOENCODING": "ascii"}
    outcome = support.conform("run", "--html", "répört 1.html", cwd=folder, env=env)
    assert (outcome.code, outcome.checks["my scénario.yaml", "usage.omitted"]["baseline"]) == (0, "known"), outcome

    (saved,) = (folder / "acp-conform-traces").glob("*.jsonl")
    save("a trâce.jsonl", saved.read_text())
    assert support.conform("check", "a trâce.jsonl", cwd=folder, env=env).verdicts == outcome.verdicts


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_unless_it_is_refused(tmp_path, no_color, coloured):
    command = [*support.COMMAND, "run", "--scenario", "agent/turn/plain", *support.REFERENCE]
    env = support.environment({"TERM": "xterm", "NO_COLOR": no_color})
    shown = pexpect.run(shlex.join(command), cwd=tmp_path, env=env, timeout=120).decode()
    assert "Passed." in shown
    assert bool(re.search(r"\x1b\[[0-9;]*m", shown)) == coloured
