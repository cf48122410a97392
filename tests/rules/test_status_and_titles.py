"""What SDK 2.14.0 brought: `auth/status`, `session/set_title`, quotas, and usage updates that are patches."""

import pytest

from acp_conform.history import fold
from acp_conform.protocol.sentinels import UNKNOWN
from acp_conform.results.model import Policy, result_of
from tracing import ask, causes, opened, prompt, refusal, update, verdict, wire

BOTH = {
    1: {"agentCapabilities": {"auth": {"status": {}}, "sessionCapabilities": {"title": {}, "list": {}}}},
    2: {"capabilities": {"auth": {"status": {}}, "session": {"title": {}}}},
}
STATUS_UPDATE = wire("agent", method="auth/status_update", params={"state": "authenticated"})
RUN = {"kind": "header", "side": "agent", "scenario": "own.yaml"}

each_version = pytest.mark.parametrize("version", [1, 2])


@each_version
@pytest.mark.parametrize(
    ("answer", "outcome"),
    [({"state": "unauthenticated"}, "passed"), (-32000, "violated"), (-32601, "violated"), (-32603, "minor")],
)
def test_an_advertised_status_is_served_without_a_login(version, answer, outcome):
    records = [*opened(version, **BOTH[version]), *ask("auth/status", answer), STATUS_UPDATE]
    assert verdict("auth.status", records) == outcome


@each_version
def test_neither_side_uses_them_unless_the_agent_has_advertised_them(version):
    used = [*ask("auth/status", -32601), *ask("session/set_title", -32601, title="T"), STATUS_UPDATE]
    assert causes("auth.status", [*opened(version), *used]) == ["unadvertised"]
    assert verdict("session.title", [*opened(version), *used]) is None
    assert len(causes("client.capabilities", [*opened(version), *used], "client")) == 2
    assert causes("client.capabilities", [*opened(version, **BOTH[version]), *used], "client") == []


@pytest.mark.parametrize(
    ("answer", "listed", "outcome"),
    [
        ({"title": "Trimmed"}, "Trimmed", "passed"),
        ({"title": "Trimmed"}, "Generated", "minor"),
        (-32602, "Generated", None),
        (-32601, "Generated", "violated"),
    ],
)
def test_a_title_is_listed_as_the_agent_stored_it(answer, listed, outcome):
    listing = ask("session/list", {"sessions": [{"sessionId": "s", "cwd": "/work", "title": listed}]})
    records = [RUN, *opened(**BOTH[1]), *ask("session/set_title", answer, title=" Trimmed "), *listing]
    assert verdict("session.title", records) == outcome


@pytest.mark.parametrize(("answer", "found"), [(-32002, []), ({"title": "T"}, ["title:result"])])
def test_an_unknown_session_gets_no_title(answer, found):
    records = [*opened(**BOTH[1]), *ask("session/set_title", answer, sessionId=UNKNOWN, title="T")]
    assert causes("session.unknown", records) == found


def test_an_answer_without_the_title_breaks_a_must_that_older_baselines_do_not_know():
    records = [*opened(**BOTH[1]), *ask("session/set_title", {}, title="T")]
    result = result_of(fold(enumerate(records, 1)), Policy(spec_only=True), side="agent")
    failed = [(check.rule, check.basis, check.since) for check in result.checks if check.verdict == "fail"]
    assert failed == [("wire.schema", "must", 3)]


@pytest.mark.parametrize(("version", "found"), [(1, ["session/update:usage_update:size:missing"]), (2, [])])
def test_a_usage_update_is_a_patch_only_in_v2(version, found):
    reported = causes("wire.schema", [*opened(version), update("usage_update", used=20)])
    assert [cause for cause in reported if "usage_update" in cause] == found


@pytest.mark.parametrize(("code", "outcome"), [(-32003, "passed"), (-32004, "passed"), (-32005, "minor")])
def test_quotas_and_their_error_codes_are_part_of_the_protocol(code, outcome):
    quota = wire("agent", method="quota/status_update", params={"pools": []})
    records = [*opened(agentCapabilities={"quota": {}}), quota, prompt("Hi"), refusal("agent", code, 1)]
    assert (verdict("wire.schema", records), verdict("wire.reserved", records)) == ("passed", outcome)
