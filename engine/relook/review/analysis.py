"""A recording analysed from start to end, once, while the user goes through it in any order."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing

from relook.archive.analysis import closing_events
from relook.console import describe
from relook.inference import Runtime
from relook.pipeline import Analyser
from relook.procedure.events import Withdrawal
from relook.settings import Settings
from relook.storage.record import Damage, Method, RecordEvent
from relook.video.base import Video


class BackgroundAnalysis:
    """Runs on a thread of its own. Any thread may read its attributes.

    Attributes:
        events: What it has found, for the review to take from the left.
        reached: The time of the latest analysed frame, in seconds.
        runtime: What it runs on, in words; empty until that is ready.
        failure: Why it stopped early, if it did.
    """

    def __init__(self, video: Video, open_runtime: Callable[[], Runtime], settings: Settings) -> None:
        self.events: deque[RecordEvent] = deque()
        self.runtime = self.failure = ""
        self.reached, self.is_done, self._stopped = 0.0, False, False
        arguments = video, open_runtime, settings
        self._thread = threading.Thread(target=self._run, args=arguments, name="relook-analysis", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop it. A runtime that is still compiling, or hangs, is left behind."""
        self._stopped = True
        self._thread.join(10 if self.runtime else 2)

    def _run(self, video: Video, open_runtime: Callable[[], Runtime], settings: Settings) -> None:
        try:
            with video, closing(open_runtime()) as runtime:
                analyser = Analyser(runtime, settings)
                state = analyser.procedure.state
                # Stretches are looked for throughout, so that the withdrawal can be marked at any time.
                state.apply(Withdrawal(settings.withdrawal_from, stretches_from=0.0))
                self.events += [*state.take_events(), Method.of(runtime, settings)]
                with closing(analyser.observe_all(video)) as observed:
                    for _, observation in observed:
                        if self._stopped:
                            return
                        self.events += [*state.take_events(), observation]
                        self.runtime, self.reached = str(runtime), observation.time
                self.events += closing_events(video, analyser)
        except Exception as error:
            self.failure = describe(error)
            self.events.append(Damage(f"the analysis failed at {self.reached:.1f} s"))
        finally:
            self.is_done = True
