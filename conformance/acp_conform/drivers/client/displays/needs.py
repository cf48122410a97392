"""The programs and extras that a page or a window needs, and how to install those that are missing."""

import importlib.util
import shutil
import sys
from collections.abc import Mapping

from ....errors import ConformError
from ....profiles import ClientProfile

CHROMIUM_VARIABLE = "ACP_CONFORM_CHROMIUM"
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
DEBIAN_PACKAGES = {"Xvfb": "xvfb", "xdotool": "xdotool", "tesseract": "tesseract-ocr"}


def chromium(environ: Mapping[str, str]) -> str | None:
    names = [environ[CHROMIUM_VARIABLE]] if environ.get(CHROMIUM_VARIABLE) else CHROMIUM_NAMES
    return next(filter(None, (shutil.which(name, path=environ.get("PATH")) for name in names)), None)


def require(profile: ClientProfile, environ: Mapping[str, str]) -> None:
    """Raise one error that names all that is missing."""
    missing = []
    if profile.has_page and not importlib.util.find_spec("playwright"):
        missing.append("Playwright: install acp-conform with its extra `browser`, or `pip install playwright`")
    if any(entry.open for entry in profile.entries) and not chromium(environ):
        if named := environ.get(CHROMIUM_VARIABLE):
            missing.append(f"Chromium: {CHROMIUM_VARIABLE} names {named}, which is not a program")
        else:
            missing.append(f"Chromium: `apt-get install chromium`, or set {CHROMIUM_VARIABLE} to its path")
    if profile.window:
        if sys.platform != "linux":
            raise ConformError("a profile with a [window] needs Linux; here, use `acp-conform mock tour`")
        for program, package in DEBIAN_PACKAGES.items():
            needed = program != "tesseract" or profile.reads_window
            if needed and not shutil.which(program, path=environ.get("PATH")):
                missing.append(f"{program}: `apt-get install {package}`")
        if not importlib.util.find_spec("PIL"):
            missing.append("Pillow: install acp-conform with its extra `window`, or `pip install pillow`")
    if missing:
        raise ConformError("the profile needs what is not installed:" + "".join(f"\n  {each}" for each in missing))
