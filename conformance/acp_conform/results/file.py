"""The results file that `--json` writes and `report` reads. Its schema is results.schema.json, beside this module."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

from .. import files
from .model import CaseRun, Check, Event, Run, ScenarioResult, SubjectInfo
from .snapshot import Difference, with_common, without_common

FORMAT = 1
SCHEMA = Path(__file__).with_name("results.schema.json")

_T = TypeVar("_T", CaseRun, Check, Difference, Event, Run, ScenarioResult, SubjectInfo)


def dumps(run: Run) -> str:
    data = asdict(run)
    results = data.pop("results")
    data["common"], own = without_common([result.behaviour or {} for result in run.results])
    for result, saved, behaviour in zip(run.results, results, own, strict=True):
        saved["behaviour"] = result.behaviour and behaviour
        saved["verdict"] = result.verdict
        for check, saved_check in zip(result.checks, saved["checks"], strict=True):
            saved_check["verdict"] = check.verdict
    data |= {"complete": run.whole, "exit_code": run.exit_code}
    return json.dumps({"format": FORMAT, **data, "results": results}, indent=1) + "\n"


def load(path: Path, head: bool = False) -> Run:
    """With `head`, only its first result, which is enough to tell whose run it is."""
    data = files.load_json(path)
    files.check_format(path, data, FORMAT)
    _validate(path, data)
    results = []
    for index, saved in enumerate(data["results"][: 1 if head else None]):
        runs = [_make(CaseRun, run, timeline=[_make(Event, e) for e in run["timeline"]]) for run in saved["runs"]]
        checks = [_make(Check, {"cause": None} | check) for check in saved["checks"]]
        for number, (check, saved_check) in enumerate(zip(checks, saved["checks"], strict=True)):
            if check.run >= len(runs) or check.verdict != saved_check["verdict"]:
                raise _damaged(path, ["results", index, "checks", number], "its fields contradict each other")
        behaviour = saved.get("behaviour") and with_common(data.get("common", {}), saved["behaviour"])
        changes = [_make(Difference, change) for change in saved.get("changes", ())]
        results.append(_make(ScenarioResult, saved, checks=checks, runs=runs, behaviour=behaviour, changes=changes))
    shard = tuple(map(int, data["shard"])) if data["shard"] else None
    if shard and shard[0] > shard[1]:
        raise _damaged(path, ["shard"], f"there is no shard {shard[0]} of {shard[1]}")
    return _make(Run, data, subject=_make(SubjectInfo, data["subject"]), results=results, shard=shard)


def _make(kind: type[_T], data: dict[str, Any], **built: Any) -> _T:
    """Keys that a later release added within this format are ignored."""
    known: dict[str, Any] = {field.name: data[field.name] for field in fields(kind) if field.name in data}
    # To JSON Schema, 1.0 is an integer.
    known |= {key: int(known[key]) for key in ("run", "line", "protocol", "catalogue", "since") if key in known}
    return kind(**known | built)


def _validate(path: Path, data: Any) -> None:
    import jsonschema
    import jsonschema_rs

    schema = files.load_json(SCHEMA)
    try:
        if jsonschema_rs.validator_for(schema).is_valid(data):
            return
    except (ValueError, UnicodeError):
        pass  # it cannot take lone surrogates, which a subject may well have sent
    if error := jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(schema).iter_errors(data)):
        raise _damaged(path, list(error.absolute_path), error.message[-200:])


def _damaged(path: Path, place: list[str | int], message: str) -> Exception:
    return files.problem(path, place, f"not a results file of acp-conform: {message}")
