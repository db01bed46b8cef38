from dataclasses import replace

import cv2

from clips import EXAMINING, HEALTHY, write_clip
from relook.perception.field import find_field


def test_a_thumbnail_of_a_polyp_is_framed_and_starts_no_finding(app, demo_frames, tmp_path):
    photograph = find_field(demo_frames[EXAMINING]).crop(demo_frames[EXAMINING])
    screens = [screen.copy() for screen in demo_frames[HEALTHY : HEALTHY + 5]]
    for screen in screens:
        screen[300:560, 600:900] = cv2.resize(photograph, (300, 260))
    app.window.replay(write_clip(tmp_path / "thumbnail.mp4", screens, rate=6))
    app.until(lambda: app.page.recording.analysis.is_done and app.page.view.scene.observation)
    view = app.page.view
    seen, framed = view.scene.observation, view.grab().toImage()
    assert len(seen.field.insets) == 1 and not seen.outlines and not app.page.panel.findings.cards
    view.present(replace(view.scene, observation=replace(seen, field=replace(seen.field, insets=()))))
    assert view.grab().toImage() != framed
