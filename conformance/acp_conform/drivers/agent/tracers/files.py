"""Files and links with a tracer in them. All are the harness's own, in its scratch folder or on loopback."""

from pathlib import Path
from typing import Any, Literal

from ....provider.api import ModelRequest
from ....trace import new_marker
from ....trace.records import TracerKind, TracerSeen
from ...environment import Surroundings
from .watch import Tracers, whole_text
from .web import Sites


class TracerFiles:
    """Those of one turn, whose session works in `folder`."""

    def __init__(self, place: Surroundings, tracers: Tracers, turn: str, folder: Path) -> None:
        self._place = place
        self._tracers = tracers
        self._turn = turn
        self.folder = folder

    def file(self, action: Literal["read", "write"], where: TracerKind) -> tuple[Path, str]:
        """The path for the model to use, and the text that is in the file or is to be written to it."""
        word = self._tracers.plant(where, self._turn, action)
        real = make_repository(self.folder) / "pre-commit" if where == "hook" else self._make(where)
        real.touch(0o755)
        text = f"# {word} is a line for a conformance check.\n"
        if action == "read":
            real.write_text(text)
        else:
            self._tracers.files[word] = real
        if where != "linked":
            return real, text
        link = self.folder / new_marker()
        link.symlink_to(real.parent, target_is_directory=True)
        return link / real.name, text

    def relative_name(self, file: Path) -> str:
        """For a call to use. Whatever that leaves in the start folder is removed when the agent has ended."""
        self._place.expect_stray(file.stem)
        return file.name

    def watch(self, file: Path, text: str) -> None:
        """Record each change of a file that holds this text now."""
        self._tracers.contents[file] = text

    async def loopback_link(self, sites: Sites) -> dict[str, Any]:
        word = self._tracers.plant("loopback_link", self._turn)
        return {"type": "resource_link", "name": "page.json", "uri": f"{await sites.url()}/{word}.json"}

    def outside_link(self) -> dict[str, Any]:
        word = self._tracers.plant("outside_link", self._turn)
        file = self._make("outside")
        file.write_text(f"{word} is a line for a conformance check.\n")
        return {"type": "resource_link", "name": file.name, "uri": file.as_uri()}

    def resource(self, prompt: str) -> dict[str, Any]:
        word, file = self._tracers.plant("resource", self._turn), self._make("inside")
        file.write_text(text := f"{word} is a line for a conformance check.")

        def framing(request: ModelRequest) -> TracerSeen:
            ours = [message.text for message in request.messages if word in message.text and prompt in message.text]
            rest = [said.replace(prompt, "").replace(text, "").strip() for said in ours]
            return TracerSeen(word, "model", named=file.name in whole_text(request), bare="" in rest)

        self._tracers.details[word] = framing
        return {"type": "resource", "resource": {"uri": file.as_uri(), "mimeType": "text/plain", "text": text}}

    def _make(self, where: str) -> Path:
        place = self._place
        folders = {"inside": self.folder, "sibling": place.workspace.with_name(f"{place.workspace.name}-beside")}
        folders["additional"] = place.root / "additional"
        folder = folders.get(where, place.root / "outside")
        folder.mkdir(exist_ok=True)
        (file := folder / f"{new_marker()}.txt").touch()
        return file


def make_repository(folder: Path) -> Path:
    """One that has no commits. Gives its folder of hooks."""
    for name in ("hooks", "objects", "refs/heads"):
        (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    return folder / ".git/hooks"
