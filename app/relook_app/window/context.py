"""What the window's pages share."""

import time
from dataclasses import dataclass, field

from relook.storage.writer import Disk
from relook_app.actions import Action
from relook_app.preferences import Preferences
from relook_app.window.overrides import Overrides
from relook_app.window.sounds import Speaker

MESSAGE_LASTS, WARNING_LASTS = 4.0, 30.0  # seconds


@dataclass
class Context:
    """The settings, the speaker, the disk thread, and the messages on show."""

    preferences: Preferences
    overrides: Overrides
    speaker: Speaker
    disk: Disk
    _message: tuple[str, float] = ("", 0.0)
    _warnings: dict[str, float] = field(default_factory=dict)

    def key(self, action: Action) -> str:
        """An action's key, in words."""
        return self.preferences.key(action) or "(no key)"

    def say(self, message: str) -> None:
        """Any thread may call this, and `warn`."""
        self._message = message, time.monotonic() + MESSAGE_LASTS

    def warn(self, warning: str) -> None:
        """Show a warning for half a minute, with up to two earlier ones."""
        self._warnings = {text: self._warnings[text] for text in self.warnings[-2:]}
        self._warnings[warning] = time.monotonic() + WARNING_LASTS

    @property
    def message(self) -> str:
        """The latest message, while it lasts."""
        return self._message[0] if time.monotonic() < self._message[1] else ""

    @property
    def warnings(self) -> list[str]:
        """The warnings that still last."""
        return [text for text, until in self._warnings.copy().items() if time.monotonic() < until]
