"""The model `auto`, live. Time is counted by the runtimes' delays alone, never by this machine's speed."""

import json
import threading
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from relook import RelookError, RgbFrame, Settings, View, load_model
from relook.inference.failover import RuntimeSpec
from relook.live import model_choice
from relook.live.loopback import LoopbackStream
from relook.live.model_choice import ModelChooser
from relook.live.room import LiveConfig, Room
from relook.perception.outlines import to_logit
from relook.storage.journal import read_record
from relook.storage.writer import Disk
from relook_app.preferences import Preferences
from relook_app.window.main_window import MainWindow
from relook_app.window.overrides import Overrides
from relook_assets import DEMO_CLIP
from scopes import Scope, reports
from windows import PATIENCE, Meddled

QUICK, TIGHT, SLOW = 0.01, 0.05, 0.2  # seconds, of the 0.06 that a frame of these slow sources may take


class Clock(threading.local):
    now = 0.0


class Delayed(Meddled):
    """The real `fast` network, standing for a model of any size and threshold."""

    def __init__(self, real, model, clock):
        super().__init__(real)
        self.model, self.clock, self.delay, self.runs = model, clock, 0.0, 0
        self._shift = to_logit(model.threshold) - to_logit(real.model.threshold)

    def infer(self, picture):
        assert picture.shape == (self.model.size, self.model.size, 3)
        self.clock.now, self.runs = self.clock.now + self.delay, self.runs + 1
        logits = super().infer(cv2.resize(picture, (self._real.model.size,) * 2))["logits"]
        return {"logits": np.stack([logits[0], logits[-1] + self._shift])}


@pytest.fixture(scope="module")
def accurate_model():
    # Scores on this scale would confirm nothing under the threshold of `fast`.
    return replace(load_model("accurate"), thresholds=dict.fromkeys(("low", "normal", "high"), 1e-6))


@pytest.fixture
def models(runtime, accurate_model, monkeypatch):
    clock = Clock()
    both = {
        "fast": Delayed(runtime, runtime.model, clock),
        "accurate": Delayed(runtime, accurate_model, clock),
    }
    both["accurate"].delay = QUICK
    monkeypatch.setattr(model_choice, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(model_choice, "COMPILE_INTO_CACHE", "")
    monkeypatch.setattr(
        RuntimeSpec, "open", lambda spec, **_: both["fast" if spec.model == "auto" else spec.model]
    )
    return both


class AutoScope(Scope):
    """Shows its frames through a chooser, whose worker finishes between two of them."""

    def __init__(self, room, demo_frames):
        super().__init__(room, demo_frames)
        self.chooser, self.seen, self.waits = ModelChooser(room), [], True

    def show(self, what, seconds, still=False, rate=5):
        for step in range(round(seconds * rate)):
            self.time += 1 / rate
            self.chooser.analyse(
                RgbFrame.of(np.roll(self.pictures[what], 0 if still else 4 * (step % 2), 0), self.time)
            )
            self.seen.append(self.room.analysed and self.room.analysed[1])
            if self.waits:
                self.chooser.worker.submit(int).result()

    def show_until(self, name, what="wall", **options):
        for _ in range(30):
            self.show(what, 0.4, **options)
            if self.model == name:
                return
        pytest.fail(f"{name} never took over")

    @property
    def model(self):
        return self.room.runtime.model.name


@pytest.fixture
def scope(models, demo_frames, tmp_path, monkeypatch):
    monkeypatch.setattr(model_choice, "SETTINGS", replace(model_choice.SETTINGS, probes=3, first_pause=2))
    with closing(Room(models["fast"], LiveConfig(tmp_path, Settings()), Disk())) as room:
        scope = AutoScope(room, demo_frames)
        with closing(scope.chooser):
            yield scope


def names(report):
    return [model["name"] for model in report["models"]]


def test_a_polyp_keeps_its_outline_and_its_finding_through_both_changes(scope, models):
    scope.show_until("accurate", "polyp")
    scope.show("polyp", 1)
    models["accurate"].delay = SLOW
    scope.show("polyp", 1)
    assert (scope.model, scope.chooser.note) == ("fast", "accurate stopped keeping up")
    assert all([outline.finding for outline in seen.outlines] == [1] for seen in scope.seen[3:])

    folder = scope.room.case.writer.folder
    (report,) = reports(scope)
    assert names(report) == ["fast", "accurate", "fast"] and report["model"]["name"] == "fast"
    assert len(report["findings"]) == 1 and not report["alerts"] and not report["source"]["damage"]
    assert report["settings"]["threshold"] == models["fast"].model.threshold
    first, up, down = (model["from"] for model in report["models"])
    assert first == 0 and 3 < up < down
    assert report["source"]["frames"] - round((down - up) * 5) == models["fast"].runs
    assert [round(method.start, 4) for method in read_record(folder).methods] == [first, up, down]
    assert "accurate (" in (folder / "report.html").read_text("utf-8")


def test_a_glimpse_just_before_a_change_is_still_alerted(scope, models):
    scope.show_until("accurate")
    scope.show("polyp", 0.6)
    models["accurate"].delay = SLOW
    scope.show("polyp", 0.6)
    assert scope.model == "fast"
    scope.show("outside", 5)
    (report,) = reports(scope)
    assert [(alert["kind"], alert["finding"]) for alert in report["alerts"]] == [("missed_polyp", 1)]


def test_a_freeze_lasts_through_a_change_of_input_size(scope):
    scope.show("polyp", 1.6)
    scope.show_until("accurate", "polyp", still=True)
    scope.show("polyp", 0.6, still=True)
    assert {seen.view for seen in scope.seen[-7:]} == {View.FROZEN}


def test_it_moves_up_again_only_between_procedures(scope, models):
    scope.show_until("accurate")
    models["accurate"].delay = SLOW
    scope.show_until("fast")
    models["accurate"].delay, runs = QUICK, models["accurate"].runs
    scope.pause(20)
    scope.show("wall", 3)
    assert (scope.model, models["accurate"].runs) == ("fast", runs)

    scope.room.end()
    scope.show_until("accurate", "outside")
    scope.room.continue_last()
    scope.show("wall", 0.4)
    assert not scope.chooser.note
    assert names(reports(scope)[0]) == ["fast", "accurate", "fast", "accurate"]


def test_neither_one_stall_nor_a_tight_fit_makes_it_give_way(scope, models):
    scope.show_until("accurate")
    models["accurate"].delay = 2
    scope.show("wall", 0.2)
    models["accurate"].delay = TIGHT
    scope.show("wall", 4)
    assert scope.model == "accurate"


@pytest.mark.parametrize(("delay", "rate"), [(TIGHT, 5), (0.04, 20)])
def test_without_room_to_spare_it_stays_with_fast_and_seldom_tries(scope, models, delay, rate):
    models["accurate"].delay = delay
    scope.show("outside", 6.4, rate=rate)
    assert scope.model == "fast" and 3 <= models["accurate"].runs <= 6


def test_a_machine_that_fast_keeps_busy_tries_nothing(scope, models):
    models["fast"].delay = 0.04
    scope.show("outside", 5)
    assert models["accurate"].runs == 0


def test_a_frame_on_which_accurate_fails_is_analysed_by_fast(scope, models):
    scope.show_until("accurate", "polyp")
    models["accurate"].meddle = lambda logits: logits * np.nan
    scope.show("polyp", 0.2)
    assert scope.seen[-1].outlines and scope.seen[-1].time > scope.seen[-2].time
    assert (scope.model, scope.chooser.note) == ("fast", "accurate failed")


def test_the_analysis_goes_on_while_accurate_compiles_and_if_it_cannot(scope, monkeypatch, caplog):
    compiled = threading.Event()

    def open_slowly(spec, **_):
        compiled.wait(60)
        raise RelookError("its weights are damaged")

    monkeypatch.setattr(RuntimeSpec, "open", open_slowly)
    scope.waits = False
    scope.show("polyp", 4)
    assert scope.seen[-1].outlines
    compiled.set()
    scope.waits = True
    scope.show("polyp", 1)
    assert scope.model == "fast" and caplog.text.count("its weights are damaged") == 1


def test_the_shipped_accurate_takes_over_and_is_not_compiled_beside_the_analysis(
    runtime, demo_frames, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(model_choice, "perf_counter", lambda: 0.0)
    monkeypatch.setattr("relook.inference.int8.int8_graph", None)
    with closing(Room(runtime, LiveConfig(tmp_path, Settings()), Disk())) as room:
        scope = AutoScope(room, demo_frames)
        with closing(scope.chooser):
            scope.show_until("accurate", "polyp")
            scope.show("polyp", 1)
        assert all([outline.finding for outline in seen.outlines] == [1] for seen in scope.seen[3:])
        assert names(reports(scope)[0]) == ["fast", "accurate"]


def test_closing_stops_the_compilation(scope, monkeypatch):
    monkeypatch.setattr(model_choice, "COMPILE_INTO_CACHE", "import time; time.sleep(120)")
    scope.waits = False
    scope.show("outside", 3.6)
    after_it = scope.chooser.worker.submit(lambda: "done")
    assert not after_it.done()
    scope.chooser.close()
    assert after_it.result(60) == "done"


def test_accurate_gives_way_only_once_its_gpu_has_failed(models, demo_frames, tmp_path):
    accurate = models["accurate"]
    accurate.name, accurate.device, accurate.delay = "tensorrt", "a card", SLOW
    with closing(Room(accurate, LiveConfig(tmp_path, Settings()), Disk())) as room:
        scope = AutoScope(room, demo_frames)
        scope.show("wall", 2)
        assert scope.model == "accurate"
        accurate.name = "openvino"  # as `Failover` does
        scope.show_until("fast")
        scope.show("wall", 0.2)
        scope.chooser.close()
        ran = [(model["name"], model["runtime"]) for model in reports(scope)[0]["models"]]
    assert ran == [("accurate", "tensorrt"), ("accurate", "openvino"), ("fast", "openvino")]


@pytest.mark.parametrize(
    ("overrides", "saved", "chooses"),
    [
        (Overrides(), "auto", True),
        (Overrides(model="auto"), "fast", True),
        (Overrides(), "fast", False),
        (Overrides(model="accurate"), "auto", False),
        (Overrides(keeps_model=True), "auto", False),
    ],
)
def test_a_named_model_is_never_changed(overrides, saved, chooses):
    assert overrides.chooses_model(Preferences(model=saved)) == chooses


def test_the_window_says_which_model_runs_and_which_ran(qtbot, models, tmp_path, monkeypatch):
    monkeypatch.setattr(model_choice, "SETTINGS", replace(model_choice.SETTINGS, window=1, probes=1))
    with (
        closing(LoopbackStream(DEMO_CLIP)) as stream,
        closing(MainWindow(Overrides(), Preferences.scratch(tmp_path))) as window,
    ):
        window.show()
        window.go_live(stream.address)
        live, label = window.page, window.page.runtime
        qtbot.waitUntil(
            lambda: label.text().startswith("accurate on") and live.is_in_procedure, timeout=PATIENCE
        )
        analysed = live.assistant.frames_analysed
        qtbot.waitUntil(lambda: live.assistant.frames_analysed > analysed, timeout=PATIENCE)
        models["accurate"].delay = SLOW
        qtbot.waitUntil(lambda: label.text().endswith("accurate stopped keeping up"), timeout=PATIENCE)
        assert label.text().startswith("fast on")
        analysed, folder = live.assistant.frames_analysed, live.assistant.status.folder
        qtbot.waitUntil(lambda: live.assistant.frames_analysed > analysed, timeout=PATIENCE)
        live.shut()
        assert names(json.loads((folder / "report.json").read_text()))[-2:] == ["accurate", "fast"]
        window.replay(folder)
        qtbot.waitUntil(
            lambda: "then fast on openvino from 0:" in window.page.runtime.text(), timeout=PATIENCE
        )
