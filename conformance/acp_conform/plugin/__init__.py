"""The pytest plugin. Every pytest run loads this file, so it imports the engine only when a test asks for it."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..scenario import Scenario
    from .api import AgentCase, Subject

_CASE = pytest.StashKey["AgentCase"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "acp(**settings): the subject for the acp_* fixtures, over acp-conform.toml")


def _options(node: pytest.Item) -> dict[str, Any]:
    """The settings of all of its `acp` marks. The closest mark wins."""
    return {key: value for mark in reversed([*node.iter_markers("acp")]) for key, value in mark.kwargs.items()}


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "acp_scenario" in metafunc.fixturenames:
        from .setup import scenarios

        chosen = scenarios(_options(metafunc.definition), metafunc.config.rootpath)
        metafunc.parametrize("acp_scenario", chosen, ids=[scenario.name for scenario in chosen], indirect=True)


@pytest.fixture
def acp_scenario(request: pytest.FixtureRequest) -> Scenario:
    """Each selected scenario in turn, for `acp_subject.run`."""
    return request.param  # type: ignore[no-any-return]


@pytest.fixture
def acp_subject(request: pytest.FixtureRequest) -> Subject:
    """The agent or client that the `acp` mark or acp-conform.toml names."""
    from .api import Subject
    from .setup import warmed_up

    return Subject(warmed_up(_options(request.node), request.config))


@pytest.fixture
def acp_agent(request: pytest.FixtureRequest, acp_subject: Subject) -> Iterator[AgentCase]:
    """A started agent to drive step by step. Every rule judges the trace when the test returns."""
    with acp_subject._open_case(request.node.nodeid) as case:
        request.node.stash[_CASE] = case
        yield case


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judge here, where a finding fails the test; in the fixture's teardown it would be an error."""
    yield
    if case := item.stash.get(_CASE, None):
        case.verify()
