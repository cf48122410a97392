"""A record's `words` is a format string, which no type checker reads."""

from acp_conform.trace.records.base import TYPES


def test_every_record_can_be_put_into_words_with_no_field_given():
    for kind in TYPES.values():
        assert isinstance(kind.from_json({}).words(), str | None)
