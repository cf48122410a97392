"""A virtual X screen of the harness's own: Xvfb draws it into a file, xdotool operates it, and tesseract reads it."""

import contextlib
import io
import os
import secrets
import struct
from collections.abc import Mapping
from pathlib import Path

import anyio
from PIL import Image

from ....errors import ConformError
from ....profiles.displays import Sign, WindowKeys
from ...environment import Surroundings
from ...process import read_some
from ..programs import Programs
from . import DisplayError, Frame, pixels

_ANY_ADDRESS = 0xFFFF


def _write_authority(path: Path) -> None:
    """An Xauthority file with a new cookie, so that no other user of the machine can type at the client."""
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16))
    path.write_bytes(struct.pack(">H", _ANY_ADDRESS) + b"".join(struct.pack(">H", len(f)) + f for f in fields))


class Window:
    def __init__(self, keys: WindowKeys, place: Surroundings) -> None:
        self._keys, self._folder, self._timeout = keys, place.root, place.target.settings.timeout
        self.variables = {"DISPLAY": place.values["display"], "XAUTHORITY": str(place.root / "Xauthority")}
        """What leads a program to this screen."""
        path = place.target.environ.get("PATH", os.defpath)
        self._environment: Mapping[str, str] = {"PATH": path, "LANG": "C.UTF-8", "OMP_THREAD_LIMIT": "1"}
        self._environment |= self.variables
        self._pictures = {
            sign: _load_picture(place.target.cwd / place.expand(sign.picture), sign)
            for sign in keys.signs.values()
            if sign.picture
        }
        self._screen = Image.new("RGB", keys.size)
        self._region = keys.region or (0, 0, *keys.size)
        self._last_read, self._text = pixels.cut(self._screen, self._region), ""

    async def start(self, programs: Programs) -> None:
        _write_authority(Path(self.variables["XAUTHORITY"]))
        width, height = self._keys.size
        argv = ["Xvfb", self.variables["DISPLAY"], "-displayfd", "1", "-auth", self.variables["XAUTHORITY"]]
        argv += ["-screen", "0", f"{width}x{height}x24", "-fbdir", str(self._folder), "-nocursor", "-noreset"]
        argv += ["-nolisten", "tcp", "-nolisten", "unix"]  # which leaves the abstract socket, and no file in /tmp
        argv += ["-extension", "Composite"]  # Mesa's software Vulkan draws nothing on the visual that this adds
        ready, theirs = os.pipe()
        with open(ready, "rb"), open(theirs, "wb") as sink, open(self._folder / "Xvfb.log", "w+") as log:
            await programs.launch_helper(argv, self._environment, stdout=sink, stderr=log)
            sink.close()
            with anyio.move_on_after(self._timeout):
                while data := await read_some(ready):  # it writes its number, and then a newline, when it is ready
                    if data.endswith(b"\n"):
                        return
            log.seek(0)
            raise ConformError(f"Xvfb did not start: {log.read(1000).strip()}")

    async def focus(self, name: str, seconds: float) -> None:
        """No window manager runs, so nothing else gives a window the keyboard."""
        search = ("search", "--sync", "--onlyvisible", "--limit", "1", name)
        await self._run("xdotool", *search, "windowfocus", "--sync", seconds=seconds)

    async def click(self, x: int, y: int) -> None:
        await self._run("xdotool", "mousemove", str(x), str(y), "click", "1")

    async def press(self, key: str) -> None:
        await self._run("xdotool", "key", "--", key)

    async def type(self, text: str) -> None:
        await self._run("xdotool", "type", "--delay", "2", "--", text)

    async def read(self) -> Frame:
        self._screen = self._grab()
        area = pixels.cut(self._screen, self._region)
        if pixels.text_may_differ(self._last_read, area):
            pixels.as_print(area).save(printed := io.BytesIO(), "PPM")
            self._text = await self._run(
                "tesseract", "-", "-", "--psm", "6", "-c", "tessedit_do_invert=0", input=printed.getvalue()
            )
            self._last_read = area
        signs = [f"[{name}]" for name, sign in self._keys.signs.items() if self._shows(sign)]
        return Frame("\n".join([self._text, *signs]), inexact=True)

    async def screenshot(self) -> bytes:
        png = io.BytesIO()
        self._screen.save(png, "PNG")
        return png.getvalue()

    def _grab(self) -> Image.Image:
        """Xvfb's file is in the XWD format, which ends with the pixels, four bytes each."""
        width, height = self._keys.size
        data = (self._folder / "Xvfb_screen0").read_bytes()
        return Image.frombytes("RGB", (width, height), data[-4 * width * height :], "raw", "BGRX")

    def _shows(self, sign: Sign) -> bool:
        area = pixels.cut(self._screen, sign.region)
        return pixels.has_colour(area, sign.colour) if sign.colour else pixels.has_picture(area, self._pictures[sign])

    async def _run(self, *argv: str, input: bytes | None = None, seconds: float | None = None) -> str:
        with anyio.move_on_after(seconds or self._timeout), contextlib.suppress(anyio.BrokenResourceError):
            done = await anyio.run_process(argv, input=input, env=self._environment, check=False)
            errors = done.stderr.decode(errors="replace").strip()
            if done.returncode or "No such key name" in errors:  # xdotool only warns of that
                raise DisplayError(f"{argv[0]} said: {errors[:200]}")
            return done.stdout.decode(errors="replace")
        raise DisplayError(f"{argv[0]} did not finish")


def _load_picture(path: Path, sign: Sign) -> Image.Image:
    try:
        with Image.open(path) as file:
            picture = file.convert("RGB")
    except OSError as error:
        raise ConformError(f"cannot read the profile's picture {path}: {error.strerror or 'not a picture'}") from None
    if picture.width > sign.region[2] or picture.height > sign.region[3]:
        raise ConformError(f"the profile's picture {path} is larger than the region in which it is looked for")
    return picture
