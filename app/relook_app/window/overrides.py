"""What the command line asks for: it holds for this start, and is not saved."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from relook.inference import Runtime
from relook.inference.failover import RuntimeSpec
from relook.settings import Settings

if TYPE_CHECKING:
    from relook_app.preferences import Preferences


@dataclass(frozen=True)
class Overrides:
    model: str | None = None
    runtime: str | None = None
    sensitivity: str | None = None
    examined_after: float | None = None
    open_runtime: Callable[[], Runtime] | None = None  # in place of the model and the runtime

    def opener(self, saved: "Preferences", for_latency: bool = False) -> Callable[[], Runtime]:
        choice = RuntimeSpec(self.model or saved.model, self.runtime or saved.runtime)
        return self.open_runtime or partial(choice.open, for_latency=for_latency)

    def settings(self, saved: "Preferences", withdrawal_from: float | None = None) -> Settings:
        examined_after = self.examined_after or saved.examined_after
        return Settings(self.sensitivity or saved.sensitivity, examined_after, withdrawal_from)
