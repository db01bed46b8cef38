import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from relook.images import write_image
from relook.inference import open_runtime
from relook.inference.model import read_model
from relook.perception.scene import SceneEstimate
from relook_train.data.sets import Labels, Sample, find_samples
from relook_train.recipe import read_recipe
from relook_train.scene.annotations import annotation_of, track_of
from relook_train.scene.network import SceneNetwork
from relook_train.scene.painting import unlabelled
from relook_train.scene.pairs import polyp_pair
from relook_train.scene.procedural import draw_colon
from relook_train.scene.reidentification import Sighting, match_rates
from relook_train.scene.sources import Sources
from relook_train.scene.views import _framed

RECIPE = """
epochs = 1
batch_size = 4
pretrained = false
[architecture]
kind = "scene"
encoder = "mobilenetv3_small_050"
size = 64
[optimiser]
encoder_rate = 1e-3
decoder_rate = 1e-3
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    mask = cv2.circle(np.zeros((128, 128), np.uint8), (50, 60), 12, 255, cv2.FILLED)
    for part in ("train", "val"):
        for index in range(4):
            write_image(folder / f"{part}/Town/masks/{index}.png", mask)
            for name in ("Town", "Town-caecum-clear", "Town-bbps01-clear"):
                write_image(folder / f"{part}/{name}/images/{index}.png", draw_colon(128, rng)[0])
        write_image(
            folder / f"photographs/{part}/noise/0.png", rng.integers(256, size=(90, 120, 3), dtype=np.uint8)
        )
    (folder / "tiny.toml").write_text(RECIPE)
    return folder


def test_a_scene_model_is_trained_exported_and_evaluated(data, tmp_path, relook_train):
    fitted = relook_train("fit", data / "tiny.toml", "--data", data, "--out", tmp_path)
    assert fitted.returncode == 0, fitted.stderr
    runtime = open_runtime(read_model(tmp_path / "model.onnx"), "openvino")
    scene = SceneEstimate.from_outputs(runtime.infer(np.zeros((64, 64, 3), np.uint8)))
    assert sum(scene.views.values()) == pytest.approx(1)
    assert scene.tool_map.shape == (4, 4)
    figures = json.loads(
        relook_train("evaluate", "--data", data, "--model", tmp_path / "model.onnx", "--json").stdout
    )
    assert figures["photographs: judged clear"]["count"] == 200
    assert (
        figures["caecum: noticed"]["count"]
        == figures["view: polyp stills that can start a finding"]["count"]
        == 4
    )


def test_the_built_in_network_fits_in_six_megabytes():
    network = SceneNetwork(read_recipe("scene").architecture)
    assert sum(map(torch.numel, network.state_dict().values())) * 2 < 5.6e6  # the rest is graph and metadata


@pytest.mark.parametrize("seed", range(12))
def test_the_lumen_label_turns_and_mirrors_with_the_view(seed):
    picture = cv2.circle(np.zeros((200, 300, 3), np.uint8), (180, 90), 6, (255, 255, 255), cv2.FILLED)
    window = (1.0, 0.75)[seed % 2]
    view, lumen = _framed(
        unlabelled(picture), np.array([0.1, -0.05]), window, 160, np.random.default_rng(seed)
    )
    found = (np.argwhere(view.picture[..., 0] > 127).mean(0)[::-1] + 0.5) / 160 - 0.5
    assert found == pytest.approx(lumen, abs=0.01)


def test_a_decoy_never_has_its_neighbours_identity(data):
    sources = Sources(find_samples(data / "train"), [], read_recipe(str(data / "tiny.toml")))
    identities = [polyp_pair(sources, 64, [0], index)[1] for index in range(40)]
    decoys = [one for one in identities if one < 0]
    assert len(set(decoys)) == len(decoys) > 0
    assert set(identities[::2]) == {0, 1, 2, 3}


def test_labels_are_found_for_a_converted_copy_of_the_data():
    red_out = Sample("clips/polypgen-seq05", Labels.MASKS, Path("elsewhere/images/0090.webp"))
    assert annotation_of(red_out).view == "wall_contact"
    assert track_of(Sample("CVC-ClinicDB", Labels.MASKS, Path("30.webp"))) == "clinicdb-2"
    assert track_of(Sample("Kvasir", Labels.MASKS, Path("unknown.webp"))) is None


def test_only_views_two_seconds_apart_count_as_matches(tmp_path):
    steady, before, after = (np.stack([axis] * 2) for axis in np.eye(3))
    sightings = [Sighting("steady", time, steady) for time in (0, 1, 2)]
    sightings += [Sighting("changed", time, look) for time, look in ((0, before), (1, before), (3, after))]
    rates = match_rates(sightings, tmp_path / "truth.csv")
    assert rates["re-identification: pairs, own colours, at 1% false"] == [True, False, False]
