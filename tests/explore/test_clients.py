"""`explore` on the reference client."""

import pytest
import yaml


@pytest.mark.slow
def test_a_one_shot_client_is_swept_and_accused_of_nothing(explore):
    outcome = explore("--profile", "reference-client", cases=3)
    assert outcome.code == 0, outcome
    assert "Sweep: 24 of 24 points covered; 0 failing." in outcome.stderr
    assert outcome.verdicts["explore/sweep/cancel-after-text", "client.cancel-sent"] == "pass"
    assert outcome.verdicts["explore/sweep/failure-after-second-call", "client.error-shown"] == "pass"


@pytest.mark.slow
def test_faults_that_the_catalogue_misses_are_found_shrunk_and_repeated(explore, conform, tmp_path):
    profile = ["--profile", "reference-client-terminal"]
    subject = [*profile, "--env", "REFERENCE_FAULTS=sweep-forgets-stop,stop-mutes-errors"]
    outcome = explore(*subject, cases=8)
    assert outcome.code == 1, outcome
    titles = {yaml.safe_load(path.read_text())["title"]: path for path in (tmp_path / "found").glob("*.yaml")}
    assert set(titles) == {
        "A permission request, a stop, a permission request",
        "A stop; then an error",
    }
    selection = [word for path in titles.values() for word in ("--scenario", path)]
    assert conform("run", *selection, *subject).findings == {"client.late-permission", "client.error-shown"}
    assert conform("run", *selection, *profile).code == 0
