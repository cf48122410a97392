import subprocess
import sys

import support


def test_the_plugin_finds_the_profile_and_scenario_files_from_a_subfolder(tmp_path):
    command = '["{python}", "-m", "acp_conform.mock_agents.reference"]'
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "mine.toml").write_text(f"command = {command}")
    (tmp_path / "mine.yaml").write_text("exercises: [turn.completes]\nsteps: [prompt: {model: [text]}, wait: turn_end]")
    (tmp_path / "acp-conform.toml").write_text('profile = "mine.toml"\nscenario = ["mine.yaml"]')
    (tests := tmp_path / "tests").mkdir()
    (tests / "test_it.py").write_text("def test_it(acp_subject, acp_scenario):\n    acp_subject.run(acp_scenario)")
    pytest = [sys.executable, "-m", "pytest", "-rA"]
    output = subprocess.run(pytest, cwd=tests, env=support.environment(), capture_output=True, text=True).stdout
    assert "PASSED test_it.py::test_it[mine.yaml]" in output, output
