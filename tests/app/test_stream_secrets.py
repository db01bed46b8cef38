"""A secret in an address's path reaches no title or settings file, and the stream keeps its room check."""

import json
import socket

import pytest

from relook.video.addresses import settings_key
from relook_app.preferences import Preferences, load_preferences, settings_path


@pytest.mark.parametrize("path", ["admin:s3cret/main", "live/s3cret"])
def test_a_secret_in_the_path_reaches_no_title_or_settings(app, path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/{path}"
        app.window.go_live(address)
        app.until_state("No signal")
        texts = app.window.windowTitle(), app.page.source.text(), app.page.view.scene.status.banner
        app.window.go_home()
    assert all("s3cret" not in text for text in (*texts, settings_path().read_text()))
    assert settings_key(address) in load_preferences()[0].sources


def test_a_secret_that_an_earlier_release_stored_is_dropped_and_its_room_check_kept():
    address = "rtsp://host/live/s3cret"
    Preferences().save()
    settings_path().write_text(json.dumps({"source": address, "sources": {address: {"checked": True}}}))
    for _ in range(2):
        saved, complaint = load_preferences()
        assert saved.sources[settings_key(address)].checked and not complaint
        saved.save()
    assert "s3cret" not in settings_path().read_text()
