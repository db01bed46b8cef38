"""What the window remembers from one start to the next."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
import pydantic
from pydantic import Field

from relook.arrays import Shares
from relook.console import describe
from relook.errors import RelookError
from relook.files import written_whole
from relook.settings import Settings
from relook.video.addresses import settings_key, without_secrets
from relook.video.devices import Mode
from relook_app.actions import MEANINGS, Action

RECENT = 8
SMALLEST_FIELD = 0.1  # of the screen's side

log = logging.getLogger("relook.settings")  # whose warnings the window shows


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", validate_assignment=True)


class SourceSetUp(_Section):
    """What the room check settled for one source."""

    checked: bool = False
    mode: str | None = None
    field: Shares | None = None

    @pydantic.model_validator(mode="after")
    def _is_usable(self) -> "SourceSetUp":
        left, top, right, bottom = box = self.field or (0, 0, 1, 1)
        if not all(0 <= edge <= 1 for edge in box) or min(right - left, bottom - top) < SMALLEST_FIELD:
            raise ValueError("field is not a box on the screen")
        try:
            Mode.parse(self.mode or "640x480@25")
        except RelookError as error:
            raise ValueError(str(error)) from error
        return self


class Preferences(_Section):
    """The content of settings.json. Each assignment is validated."""

    format: Literal[1] = 1
    model: str = "auto"
    runtime: Literal["auto", "tensorrt", "torch", "openvino"] = "auto"
    sensitivity: Literal["low", "normal", "high"] = "normal"
    examined_after: Annotated[float, Field(gt=0, le=3600)] = Settings.examined_after
    sounds: bool = True
    record_video: bool = False
    # Not under Documents, which is often copied to a cloud.
    folder: Path = Field(default_factory=lambda: platformdirs.user_data_path("relook", False) / "procedures")
    keys: dict[Action, str] = {}  # those that differ from the default
    source: str = ""  # without its secrets, as are the keys of `sources`
    sources: dict[str, SourceSetUp] = {}
    recent: list[Path] = []

    _path: Path = pydantic.PrivateAttr(default_factory=lambda: settings_path())

    # Up to 0.3.0, an address was stored with any secret that its path held.
    @pydantic.field_validator("source")
    @classmethod
    def _hide_secrets(cls, source: str) -> str:
        return without_secrets(source)

    @pydantic.field_validator("sources")
    @classmethod
    def _hide_secrets_in_keys(cls, sources: dict[str, SourceSetUp]) -> dict[str, SourceSetUp]:
        return {settings_key(source) or without_secrets(source): one for source, one in sources.items()}

    @classmethod
    def scratch(cls, folder: Path) -> "Preferences":
        """For measuring: they leave the user's settings and procedures alone."""
        preferences = cls(folder=folder, sounds=False)
        preferences._path = folder / "settings.json"
        return preferences

    def key(self, action: Action) -> str:
        """A key that the user gave to one action no longer does what it did by default."""
        default = MEANINGS[action].key
        return self.keys.get(action, "" if default in self.keys.values() else default)

    def bind(self, action: Action, key: str) -> None:
        """Give a key to an action, and take it from any other."""
        self.keys = {other: own for other, own in self.keys.items() if own != key or not key} | {action: key}

    def remember(self, path: Path) -> None:
        """Put a recording first among the recent ones."""
        self.recent = list(dict.fromkeys([path.absolute(), *self.recent]))[:RECENT]

    def save(self) -> None:
        """Write the file. A failure is logged as a warning."""
        try:
            with written_whole(self._path, private=True) as partial:
                partial.write_text(json.dumps(self.model_dump(mode="json"), indent=2) + "\n", "utf-8")
        except (OSError, ValueError) as error:
            log.warning("The settings were not saved: %s", describe(error))


def settings_path() -> Path:
    """Where this user's settings.json is."""
    return platformdirs.user_config_path("relook", False) / "settings.json"


def load_preferences() -> tuple[Preferences, str]:
    """With a message, if the file was damaged. It is then set aside, so that nothing in it is lost."""
    path = settings_path()
    try:
        return Preferences.model_validate(json.loads(path.read_bytes())), ""
    except FileNotFoundError:
        return Preferences(), ""
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc'])) or 'its content'}: {fault['msg']}"
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno} is not valid JSON"
    except (ValueError, RecursionError):
        cause = "it is not valid JSON"
    except OSError as error:
        return Preferences(), f"The settings cannot be read ({describe(error)}), so the defaults are used."
    kept = path.with_name("settings-damaged.json")
    with suppress(OSError):
        path.replace(kept)
    return (
        Preferences(),
        f"The settings file is damaged ({cause}), so the defaults are used. It is kept as {kept}.",
    )
