"""What the command line asks for: it holds for this start, and is not saved."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from relook.inference import Runtime
from relook.inference.failover import RuntimeSpec
from relook.settings import Settings

if TYPE_CHECKING:
    from relook.review.recording import Recording
    from relook.storage.writer import Disk
    from relook_app.preferences import Preferences


@dataclass(frozen=True)
class Overrides:
    """Each field that is not None wins over the saved setting."""

    model: str | None = None
    runtime: str | None = None
    sensitivity: str | None = None
    examined_after: float | None = None
    open_runtime: Callable[[], Runtime] | None = None  # in place of the model and the runtime
    keeps_model: bool = False  # live, `auto` stays with its first model, so that a measurement is of one

    def chooses_model(self, saved: "Preferences") -> bool:
        """Whether a live source's model follows what the machine keeps up with. A named one never does."""
        return (self.model or saved.model) == "auto" and not (self.open_runtime or self.keeps_model)

    def opener(self, saved: "Preferences", for_latency: bool = False) -> Callable[[], Runtime]:
        """A call that opens the chosen runtime, for any thread."""
        choice = RuntimeSpec(self.model or saved.model, self.runtime or saved.runtime)
        return self.open_runtime or partial(choice.open, for_latency=for_latency)

    def open_recording(
        self,
        path: Path,
        saved: "Preferences",
        disk: "Disk",
        withdrawal_from: float | None = None,
        open_runtime: Callable[[], Runtime] | None = None,
    ) -> "Recording":
        """Open something to review. A choice on the command line has a corrected video analysed again."""
        from relook.review.recording import Recording

        return Recording.open(
            path,
            open_runtime or self.opener(saved),
            self.settings(saved, withdrawal_from),
            reviews=saved.folder.expanduser() / "reviews",
            disk=disk,
            afresh=any((self.model, self.runtime, self.sensitivity, self.examined_after)),
        )

    def settings(self, saved: "Preferences", withdrawal_from: float | None = None) -> Settings:
        """The settings for an analysis."""
        examined_after = self.examined_after or saved.examined_after
        return Settings(self.sensitivity or saved.sensitivity, examined_after, withdrawal_from)
