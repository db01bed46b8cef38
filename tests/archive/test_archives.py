import csv
import json
import multiprocessing
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import cv2
import psutil
import pytest

from clips import EXAMINING, HEALTHY, write_clip
from relook import RelookError, Settings
from relook.archive import workers
from relook.archive.jobs import Job, run_job
from relook.images import write_image
from relook.inference.failover import RuntimeSpec
from relook.video.sources import open_video
from relook_assets import DEMO_CLIP


@pytest.fixture
def archive(tmp_path, demo_frames):
    for name, first in (("a/VID001.mp4", EXAMINING), ("b/VID001.MP4", HEALTHY), ("=cmd().mp4", HEALTHY)):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        write_clip(
            tmp_path / "in" / name, [cv2.resize(f, (640, 360)) for f in demo_frames[first : first + 4]], 6
        )
    (tmp_path / "in/broken.avi").write_text("no video")
    (tmp_path / "in/notes.txt").write_text("not an input")
    return tmp_path / "in"


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_folder_gives_a_row_for_every_input_and_finding_and_is_not_done_twice(relook, archive):
    out = archive / "out"
    relook("analyze", archive, "--out", out, "--video", status=1)
    rows = [(row["name"], row["result"], row["findings"]) for row in table(out / "inputs.csv")]
    assert rows == [
        ("'=cmd()", "analysed", "0"),
        ("broken", "failed", ""),
        ("a/VID001", "analysed", "1"),
        ("b/VID001", "analysed", "0"),
    ]
    assert [(row["name"], row["id"]) for row in table(out / "findings.csv")] == [("a/VID001", "1")]

    shutil.copy(archive / "b/VID001.MP4", archive / "a/VID001.mp4")
    assert relook("analyze", archive, "--out", out, status=1).stderr.count("done before") == 2
    assert not table(out / "findings.csv") and not (out / "a/VID001/annotated.mp4").exists()
    assert json.loads((out / "a/VID001/earlier/report.json").read_text())["findings"]
    assert (
        "done before" not in relook("analyze", archive, "--out", out, "--sensitivity", "low", status=1).stderr
    )


def test_what_a_user_put_in_the_output_folder_is_not_lost(relook, archive, tmp_path):
    out = tmp_path / "out"
    (out / "VID001").mkdir(parents=True)
    (out / "VID001/report.json").write_text(corrected := '{"findings": [{"status": "dismissed"}]}')
    (out / "findings.csv").write_text("mine")
    command = "analyze", archive / "a/VID001.mp4", "--out", out, "--withdrawal-from", "0:00.2"
    assert "would be overwritten" in relook(*command, status=1).stderr
    (out / "findings.csv").unlink()
    relook(*command)
    assert (out / "VID001/earlier/report.json").read_text() == corrected
    assert table(out / "inputs.csv")[0]["withdrawal_from"] == "0.2"


@pytest.mark.parametrize(
    ("name", "step", "outcome"),
    [
        ("img_{:04}_1080p.png", 1, 0.08),
        ("{}.png", 5, 0.4),
        ("t_{}.png", 40, "milliseconds"),
        ("{0}_{0}.png", 1, "named by a number"),
    ],
)
def test_frames_are_timed_by_the_one_number_that_differs(tmp_path, demo_frames, name, step, outcome):
    for index in range(3):
        write_image(tmp_path / name.format(index * step), demo_frames[0][::10, ::10])
    if isinstance(outcome, str):
        with pytest.raises(RelookError, match=outcome):
            open_video(tmp_path)
    else:
        assert [frame.time for frame in open_video(tmp_path)][-1] == outcome


def test_a_manifest_names_every_output_by_its_code(relook, archive, tmp_path):
    (archive / "study.csv").write_text("path,code,withdrawal_start\na/VID001.mp4,P1,0.2\nb/VID002.mp4,P2,\n")
    relook("analyze", "--manifest", archive / "study.csv", "--out", tmp_path / "out", status=1)
    first, second = table(tmp_path / "out/inputs.csv")
    assert (first["name"], first["withdrawal_from"], second["problem"]) == ("P1", "0.2", "no such file")
    assert not any(b"VID00" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))


@pytest.mark.skipif(workers.usable_cores() < 2, reason="needs two cores")
def test_a_worker_that_dies_takes_only_its_own_recording(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SMALL_BATCH", 0)
    monkeypatch.setattr(workers, "MAX_CPU_WORKERS", 2)
    sources = [DEMO_CLIP, archive / "a/VID001.mp4", archive / "b/VID001.MP4"]
    jobs, killed = [Job(source, tmp_path / str(n), Settings()) for n, source in enumerate(sources)], []

    def kill_the_first(job, share):
        if job is jobs[0] and not killed:
            killed.append(min(multiprocessing.active_children(), key=lambda child: child.pid))
            killed[0].kill()

    outcomes = dict(workers.run_jobs(run_job, jobs, RuntimeSpec(), on_progress=kill_the_first))
    assert "crashed" in str(outcomes[jobs[0]]) and not (tmp_path / "0/report.json").exists()
    assert [len(outcomes[job].report["findings"]) for job in jobs[1:]] == [1, 0]


def size_of_input(job, runtime, report):
    report(0.5)
    return runtime.model.size // job.divisor


@pytest.mark.parametrize("small_batch", [0, 10**9], ids=["in processes", "here"])
def test_workers_take_any_function_and_a_fault_stops_no_other_job(monkeypatch, runtime, small_batch):
    monkeypatch.setattr(workers, "SMALL_BATCH", small_batch)
    monkeypatch.setattr(workers, "MAX_CPU_WORKERS", 2)
    jobs, shares = [SimpleNamespace(source=DEMO_CLIP, divisor=n) for n in range(3)], []
    done = workers.run_jobs(
        size_of_input, jobs, RuntimeSpec("fast"), on_progress=lambda _, s: shares.append(s)
    )
    results = {job.divisor: result for job, result in done}
    assert str(results.pop(0)).startswith(f"{DEMO_CLIP}: ZeroDivisionError")
    assert (results, shares) == ({1: runtime.model.size, 2: runtime.model.size // 2}, [0.5] * 3)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_analysis_leaves_nothing_that_looks_whole(tmp_path, stop):
    command = [sys.executable, "-m", "relook_app", "analyze", DEMO_CLIP, "--out", tmp_path, "--video"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as run:
        while run.poll() is None and not any(path.stat().st_size for path in tmp_path.glob("*/.partial-*")):
            time.sleep(0.01)
        run.send_signal(stop)
        assert "Traceback" not in run.communicate()[1] and run.returncode
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_one_line_and_leaves_nothing_that_looks_whole(relook, archive, tmp_path):
    resource = pytest.importorskip("resource")
    relook("segment", archive, "--out", tmp_path, status=1)  # the model's cache is written before the limit
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))  # noqa: E731
    done = relook(
        "analyze", archive / "a/VID001.mp4", "--out", tmp_path / "out", "--video", status=1, preexec_fn=limit
    )
    assert "too large" in done.stderr and not list(tmp_path.glob("out/VID001/*"))


def test_ray_runs_the_same_jobs_with_its_ports_on_loopback(archive, tmp_path):
    pytest.importorskip("ray")
    command = [
        sys.executable,
        "-m",
        "relook_app",
        "analyze",
        archive,
        "--out",
        tmp_path / "out",
        "--ray",
        "local",
    ]
    hosts, statistics = set(), set()
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            try:
                for process in run.children(recursive=True):
                    hosts |= {one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"}
                    statistics |= {process.environ().get("RAY_USAGE_STATS_ENABLED", "0")}
            except psutil.Error:
                pass
            time.sleep(0.5)
    assert (
        hosts and all(host.endswith("127.0.0.1") or host == "::1" for host in hosts) and statistics == {"0"}
    )
    assert [row["findings"] for row in table(tmp_path / "out/inputs.csv")] == ["0", "", "1", "0"]
