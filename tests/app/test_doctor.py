"""`relook doctor` fails where no video can be read, and lists what the user may not open."""

import av
import pytest

from relook.inference.diagnosis import Check
from relook.video import devices
from relook.video.frame import YuvFrame
from relook_app.commands import doctor


@pytest.fixture(autouse=True)
def working_runtime(monkeypatch):
    monkeypatch.setattr(doctor, "diagnose_runtimes", lambda model: [Check("openvino", True, "")])
    monkeypatch.setenv("COLUMNS", "200")


@pytest.mark.parametrize(("owner", "name"), [(av, "open"), (YuvFrame, "part")], ids=["opening", "converting"])
def test_it_fails_if_no_frame_can_be_read(owner, name, monkeypatch, capsys):
    assert doctor.print_diagnosis("auto")
    monkeypatch.setattr(owner, name, lambda: None)  # as when a library's arguments have changed
    assert not doctor.print_diagnosis("auto")
    assert "no frame can be decoded" in capsys.readouterr().out


def test_a_forbidden_device_is_listed_with_the_remedy(monkeypatch, capsys):
    monkeypatch.setattr(devices, "list_devices", lambda: [devices.Device("/dev/video0", "Stick", False)])
    assert doctor.print_diagnosis("auto")
    printed = capsys.readouterr().out
    assert "Stick: /dev/video0" in printed and devices.HOW_TO_ALLOW[devices.BACKEND] in printed
