"""No secret in a stream's address is shown or stored, wherever it lies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relook.video.addresses import settings_key, without_secrets

ODD = "a@:/?&#%=; !é"


@given(
    st.text(ODD, max_size=8),
    st.sampled_from(
        [
            *("rtsp://me:{}@host/a", "http://{}@host", "rtsp:/me:{}@host", "me:{}@host"),
            *("rtsp://host/admin:{}/main", "http://host:80/live/{}", "http://host/live/{}.flv", "host/{}"),
            *("http://host/video?{}", "http://host?token={}", "srt://host:9?stream={}", "http://host/a#{}"),
        ]
    ),
)
def test_no_part_of_a_secret_is_shown_or_stored(odd, address):
    source = address.format(f"Q7{odd}Z7")
    for text in (without_secrets(source), settings_key(source) or ""):
        assert "Q" not in text and "Z" not in text


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:p@ss@host/main", "rtsp://***@host/main"),
        ("rtsp://host/admin:secret/main", "rtsp://host/***/main"),
        ("rtsp://host/live/KEY", "rtsp://host/live/***"),
        ("rtsp://host/live/123456", "rtsp://host/live/***"),
        ("rtsp://host/live/123-456-789", "rtsp://host/live/***"),
        ("http://host/live/SecretKey==", "http://host/live/***"),
        ("srt://host:9?passphrase=Z&mode=caller", "srt://host:9?passphrase=***&mode=caller"),
        ("rtsp://host/user=a&password=Z&channel=1", "rtsp://host/user=***&password=***&channel=1"),
        ("http://host/video.cgi?loginpas=Z", "http://host/video.cgi?loginpas=***"),
        ("http://host:80/a?password=Q@Z", "http://***"),
    ],
)
def test_secrets_are_hidden_and_the_rest_is_kept(address, shown):
    assert without_secrets(address) == shown == without_secrets(shown)


@pytest.mark.parametrize(
    "source",
    [
        "udp://@239.0.0.1:1234?fifo_size=1000000",
        "rtsp://[::1]:554/Streaming/Channels/101",
        "rtsp://host/cam/realmonitor?channel=1&subtype=0",
        "rtsp://host/h264Preview_01_main",
        "rtsp://host/axis-media/media.amp",
        "http://host/mjpg/video.mjpg",
        "/dev/v4l/by-id/usb-MACROSILICON_USB_Video-video-index0",
        "Game Capture HD60 S/X @ room 2",
        r"@device_pnp_\\?\usb#vid_534d&pid_2109#{65e8773d}\global",
        "uid:0x14200000534d2109",
    ],
)
def test_devices_and_cameras_usual_addresses_are_kept_whole(source):
    assert without_secrets(source) == source == settings_key(source)


def test_streams_keep_their_own_room_checks_whatever_the_password():
    east, west = (settings_key(f"rtsp://me:old@host/admin:old/{name}") for name in ("east", "west"))
    assert east != west and east == settings_key("rtsp://me:new@host/admin:new/east") == settings_key(east)
    assert east == settings_key("rtsp://***@host/admin:old/east")  # as 0.3.0 stored it
    assert settings_key("http://host/a?password=Q@Z") is None
