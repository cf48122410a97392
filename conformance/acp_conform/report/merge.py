"""Joins the parts of one run: its shards, or selections that do not overlap."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import ConformError
from ..results.model import Run
from .text import some

_HINT = "to set runs side by side, use --compare or --matrix"
_SHARED: dict[str, Callable[[Run], object]] = {
    "subject": lambda run: run.subject.label,
    "judged side": lambda run: run.subject.side,
    "subject version": lambda run: run.subject.version,
    "release of acp-conform": lambda run: run.tool,
}
_SHARED_BY_SHARDS: dict[str, Callable[[Run], object]] = {
    "number of shards": lambda run: run.shard[1] if run.shard else 1,
    "--scenario selection": lambda run: sorted(run.selection),
    "protocol version": lambda run: next((result.protocol for result in run.results), None),
}


def merge(parts: Mapping[Path, Run]) -> Run:
    """One run from its parts. A part that is missing, repeated or from some other run is an error."""
    _agree(parts, _SHARED)
    runs = list(parts.values())
    if any(run.is_shard for run in runs):
        _agree(parts, _SHARED_BY_SHARDS)
        _all_shards(parts)
    seen: dict[tuple[str, int], Path] = {}
    for path, run in parts.items():
        for result in run.results:
            if (first := seen.setdefault((result.name, result.protocol), path)) != path:
                raise ConformError(f"{first} and {path} both hold {result.name}; {_HINT}")
    errors = dict.fromkeys(run.error for run in runs if run.error)
    return replace(
        next((run for run in runs if run.subject.name), runs[0]),
        results=sorted((result for run in runs for result in run.results), key=lambda r: (r.name, r.protocol)),
        shard=None,
        complete=all(run.complete for run in runs),
        error="\n".join(errors) or None,
        unplayed=list(dict.fromkeys(text for run in runs for text in run.unplayed)),
        notices=list(dict.fromkeys(notice for run in runs for notice in run.notices)),
        seconds=sum(run.seconds for run in runs),
        finished=max(run.finished for run in runs),
        selection=sorted({one for run in runs for one in run.selection}) if all(r.selection for r in runs) else [],
        no_working_turn=runs[0].no_working_turn if all(run.no_working_turn for run in runs) else None,
        provider_unreached=any(run.provider_unreached for run in runs),
        network=next((kind for kind in ("open", "proxy", "namespace") if any(r.network == kind for r in runs)), None),
        refused_hosts=sorted({host for run in runs for host in run.refused_hosts}),
        required=sorted({rule for run in runs for rule in run.required}),
    )


def _agree(parts: Mapping[Path, Run], traits: Mapping[str, Callable[[Run], object]]) -> None:
    """A part that never reached its subject knows some of these as None."""
    for name, trait in traits.items():
        known = [(path, value) for path, run in parts.items() if (value := trait(run)) is not None]
        for path, value in known:
            if value != known[0][1]:
                raise ConformError(f"{known[0][0]} and {path} differ in {name}: {known[0][1]} and {value}; {_HINT}")


def _all_shards(parts: Mapping[Path, Run]) -> None:
    found: dict[int, Path] = {}
    total = 0
    for path, run in parts.items():
        index, total = run.shard or (1, 1)
        if (first := found.setdefault(index, path)) != path:
            raise ConformError(f"{first} and {path} are both shard {index} of {total}")
    if missing := [str(index) for index in range(1, total + 1) if index not in found]:
        which = f"shards {some(missing, 8)} of {total} are" if missing[1:] else f"shard {missing[0]} of {total} is"
        raise ConformError(f"{which} missing, so this is not the whole run")
