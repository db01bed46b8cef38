"""A recording analysed from start to end, once, while the user goes through it in any order."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from relook.analyser import Analyser
from relook.console import describe
from relook.findings.ledger import Ledger
from relook.inference import Runtime
from relook.report.document import Method
from relook.report.history import History
from relook.settings import Settings
from relook.video.base import Video


class BackgroundAnalysis:
    """Any thread may read its attributes."""

    def __init__(self, video: Video, open_runtime: Callable[[], Runtime], settings: Settings) -> None:
        self.history = History()
        self.history.withdrawal_from, self.history.stretches_from = settings.withdrawal_from, 0.0
        self.runtime = self.failure = ""
        self.is_done, self.has_steady_clock, self._stopped = False, True, False
        # Stretches are looked for throughout, so that the withdrawal can be marked at any time.
        arguments = video, open_runtime, replace(settings, withdrawal_from=0)
        self._thread = threading.Thread(target=self._run, args=arguments, name="relook-analysis", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A runtime that is still compiling, or hangs, is left behind."""
        self._stopped = True
        self._thread.join(10 if self.runtime else 2)

    def _run(self, video: Video, open_runtime: Callable[[], Runtime], settings: Settings) -> None:
        history = self.history
        try:
            with (
                video,
                closing(open_runtime()) as runtime,
                closing(Analyser(runtime, settings).observe_all(video)) as observed,
            ):
                for _, observation in observed:
                    if self._stopped:
                        return
                    self.runtime, history.method = str(runtime), Method.of(runtime, settings)
                    history.ledger = Ledger(observation.findings, observation.alerts)
                    history.add(observation)
                    self.has_steady_clock = video.has_steady_clock
                history.parts = tuple(video.parts)
                history.timeline.end_at(video.decoded_duration)
                history.damage += video.damage + history.timeline.faults(history.withdrawal_from)
        except Exception as error:
            self.failure = describe(error)
            history.damage.append(f"the analysis failed at {history.end:.1f} s")
        finally:
            self.is_done = True
