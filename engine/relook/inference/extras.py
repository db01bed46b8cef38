"""The packages that the runtimes stand on, any of which a machine may lack."""

import importlib
from types import ModuleType

from relook.inference.base import RuntimeUnavailableError


def install_remedy(extra: str) -> str:
    """The command that installs one of Relook's extras, or with none Relook itself."""
    return "in the checkout, run: pip install " + (f'".[{extra}]"' if extra else ".")


def import_extra(module: str, extra: str = "") -> ModuleType:
    """Import a module, or raise `RuntimeUnavailableError` that names the extra to install."""
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        absent = isinstance(error, ModuleNotFoundError)
        cause = "is not installed" if absent else f"does not load ({first_line(error)})"
        raise RuntimeUnavailableError(f"{module} {cause}; {install_remedy(extra)}") from error


def first_line(error: object) -> str:
    """The first line of a library's error, since ours are one line long."""
    return str(error).strip().partition("\n")[0]
