import functools
from collections.abc import Callable
from pathlib import Path

import pytest
from hypothesis import settings

import support

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def conform(tmp_path: Path) -> Callable[..., support.Outcome]:
    """`support.conform`, in the test's own folder."""
    return functools.partial(support.conform, cwd=tmp_path)


@pytest.fixture
def invoke(tmp_path: Path) -> Callable[..., support.Outcome]:
    """`support.invoke`, in the test's own folder."""
    return functools.partial(support.invoke, cwd=tmp_path)


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"
