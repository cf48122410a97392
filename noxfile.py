"""The project's tasks. Plain `nox` lints, type-checks and tests; `nox --list` names the rest."""

import tarfile
import tempfile
from pathlib import Path

import nox

nox.options.reuse_venv = "yes"

SDK = "@agentclientprotocol/sdk@2.14.0"
"""The release that the packaged schemas are derived from."""
SCHEMAS = Path("conformance/acp_conform/protocol")
ACPLINT = "acplint==0.1.0"


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code."""
    session.install("ruff")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """Run strict mypy on the source."""
    session.install("-e", ".[dev]")
    session.run("mypy", *session.posargs)


@nox.session
def imports(session: nox.Session) -> None:
    """Check that each layer imports only from those below it."""
    session.install("-e", ".", "import-linter")
    session.run("lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests that need only Python. `--force-python 3.14` takes another interpreter."""
    session.install("-e", ".[test]")
    session.run("pytest", "-m", "not interop", *session.posargs)


@nox.session(default=False)
def interop(session: nox.Session) -> None:
    """Run the tests that install the pinned real agents, clients and SDKs. Needs npm."""
    session.install("-e", ".[dev]")
    session.run("pytest", "-m", "interop", "-n", "0", *session.posargs)


@nox.session(default=False)
def schemas(session: nox.Session) -> None:
    """Derive the packaged schemas from the pinned SDK. With `-- --check`, only compare. Needs npm."""
    checking = "--check" in session.posargs
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        session.run("npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", name, SDK, external=True)
        with tarfile.open(next(folder.glob("*.tgz"))) as archive:
            archive.extractall(folder, filter="data")
        session.run("python", "tools/derive_schemas.py", str(folder / "package"), str(folder if checking else SCHEMAS))
        for derived in folder.glob("*.json"):
            if derived.read_bytes() != (SCHEMAS / derived.name).read_bytes():
                session.error(f"{SCHEMAS / derived.name} is not what {SDK} gives; run `nox -s schemas`")


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Take the measures of docs/contributing/performance.md: all, or those named after `--`. Needs Linux and npm."""
    session.install("-e", ".[test]", ACPLINT)
    session.run("python", "-m", "benchmarks", *session.posargs)


@nox.session(default=False)
def nightly(session: nox.Session) -> None:
    """Run the pinned real agents and clients, and build the matrix. Options follow `--`."""
    session.install("-e", ".[browser,window]")
    session.run("python", "-m", "reports.nightly", *session.posargs)


@nox.session(default=False)
def regressions(session: nox.Session) -> None:
    """Run pinned releases with and without a reported bug, and count those told apart. Options follow `--`."""
    session.install("-e", ".")
    session.run("python", "-m", "reports.regressions", *session.posargs)


@nox.session(default=False)
def mutants(session: nox.Session) -> None:
    """Measure the lines of a real adapter that a run reaches, and the mutants that it kills. Options follow `--`."""
    session.install("-e", ".")
    session.run("python", "-m", "reports.mutants", *session.posargs)


@nox.session(default=False)
def recordings(session: nox.Session) -> None:
    """Record anew the real agents that the client scenarios replay: all, or those named after `--`."""
    session.install("-e", ".")
    session.run("python", "-m", "tools.recordings", *session.posargs)


@nox.session(default=False)
def sdks(session: nox.Session) -> None:
    """Have the newest official SDKs of the model APIs read and validate the scripted model's events."""
    session.install("-e", ".[test]")
    session.install("--upgrade", "anthropic", "google-genai", "openai")
    session.run("pytest", "tests/provider", "-m", "not interop", *session.posargs)
