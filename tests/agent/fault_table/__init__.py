"""Which rules each fault of the reference agent trips. Every module here has the `CASES` of some rule families."""

import importlib
import pkgutil

_FAMILIES = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "case"]
CASES = [case for name in _FAMILIES for case in importlib.import_module(f".{name}", __name__).CASES]
FOUND_BY_EXPLORING = {"end-turn-after-error", "failure-spreads", "end-turn-while-thinking"}
