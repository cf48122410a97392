"""A record's fields are attributes. A misspelt key must not read as None, nor `in` loop for ever."""

import pytest

from acp_conform.history import KeptUpdate
from acp_conform.trace.records import START, Wait


@pytest.mark.parametrize("record", [Wait("stop", 1.0, met=False), KeptUpdate(START, "state_update", {})])
def test_a_record_is_no_container(record):
    for use in (lambda: record["kind"], lambda: iter(record), lambda: "kind" in record):
        with pytest.raises(TypeError):
            use()
