"""TRANSITIONAL"""

from collections.abc import Iterator, Mapping
from typing import Any

LINKS = ("outside_link", "loopback_link")


def prompts(body: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    return (step["prompt"] for step in body["steps"] if "prompt" in step)


def model_items(body: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    return (item for prompt in prompts(body) for items in prompt.get("model", ()) for item in items)
