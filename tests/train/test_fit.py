import csv
import dataclasses
import json
import shutil
import subprocess
import sys
import time

import cv2
import lightning
import numpy as np
import onnx
import pytest
import torch

from clips import EXAMINING, HEALTHY
from relook import RelookError, load_model, open_runtime, segment
from relook.images import read_image, write_image
from relook.inference.model import shipped_models
from relook.perception.outlines import fill_outlines
from relook_assets import DEMO_CLIP
from relook_train.architecture import read_architecture
from relook_train.data.clips import clip_samples
from relook_train.data.datasets import ImageCache, TrainingEpoch
from relook_train.data.sets import find_samples
from relook_train.data.splits import split
from relook_train.distillation import mix_up
from relook_train.evaluation import evaluate_model
from relook_train.export import export_onnx
from relook_train.fit import SharedBatchNorm, fit
from relook_train.losses import peaks_loss
from relook_train.module import Training
from relook_train.optimising import rate_schedule
from relook_train.recipe import BUILT_IN, Augmentation, Closing, read_recipe
from relook_train.thresholds import LOWEST_THRESHOLDS
from relook_train.trained import load_trained

RECIPE = """
epochs = 8
hold_out = 0.2
batch_size = 4
pretrained = false
[architecture]
encoder = "mobilenetv3_small_050"
size = 64
widths = [16, 8, 8]
[optimiser]
encoder_rate = 3e-3
decoder_rate = 1e-2
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory, demo_frames):
    """Small frames of the demo, outlined by the shipped model."""
    folder = tmp_path_factory.mktemp("data")
    small = [cv2.resize(frame, (480, 270), interpolation=cv2.INTER_AREA) for frame in demo_frames]
    for index in range(EXAMINING - 6, EXAMINING + 6):
        write_image(folder / f"demo/images/{index}.png", small[index])
        write_image(folder / f"demo/masks/{index}.png", fill_outlines(segment(small[index]), 480, 270))
    for index in range(6):
        write_image(folder / f"demo-clear/{index}.png", small[HEALTHY + index - 2])
    for index in range(4):
        write_image(folder / f"demo-polyp/{index}.png", small[EXAMINING + index])
    (folder / "tiny.toml").write_text(RECIPE)
    return folder


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(data, tmp_path, relook_train):
    arguments = ["fit", data / "tiny.toml", "--data", data, "--out", tmp_path / "killed"]
    with subprocess.Popen(
        [sys.executable, "-m", "relook_train", *arguments], stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and not (tmp_path / "killed/last.ckpt").exists():
            time.sleep(0.01)
        run.kill()
    assert load_trained(str(tmp_path / "killed/last.ckpt")).origin["epochs_run"] < 8
    resumed = relook_train(*arguments)
    assert "Epoch 0" not in resumed.stderr and "Epoch 7" in resumed.stderr and not resumed.stdout

    relook_train(*arguments[:-1], tmp_path / "unbroken")
    killed, unbroken = (load_trained(str(tmp_path / name / "last.ckpt")) for name in ("killed", "unbroken"))
    torch.testing.assert_close(killed.network.state_dict(), unbroken.network.state_dict())
    rows = list(csv.DictReader((tmp_path / "killed/curves.csv").read_text().splitlines()))
    assert [int(row["epoch"]) for row in rows] == list(range(1, 9))
    assert float(rows[-1]["validation_loss"]) < 0.9 * float(rows[0]["validation_loss"])
    assert cv2.imread(str(tmp_path / "killed/curves.png")) is not None
    assert load_model(tmp_path / "killed/model.onnx").origin["data"]["train"]["demo"] == 9

    with pytest.raises(RelookError, match="another recipe"):
        fit(read_recipe("fast"), data, tmp_path / "killed")


def test_a_run_that_diverges_says_so_and_keeps_no_checkpoint_of_it(data, tmp_path):
    (tmp_path / "r.toml").write_text(RECIPE.replace("decoder_rate = 1e-2", "decoder_rate = 1e30"))
    with pytest.raises(RelookError, match="diverged in epoch 1"):
        fit(read_recipe(str(tmp_path / "r.toml")), data, tmp_path)
    assert not list(tmp_path.glob("*.ckpt"))


def test_two_processes_write_one_checkpoint_and_validate_as_one(data, tmp_path, relook_train):
    relook_train("fit", data / "tiny.toml", "--data", data, "--out", tmp_path, "--devices", 2)
    assert sorted(path.name for path in tmp_path.glob("*.[co][kn]*")) == ["last.ckpt", "model.onnx"]
    *_, together = csv.DictReader((tmp_path / "curves.csv").read_text().splitlines())

    recipe, trained = read_recipe(str(data / "tiny.toml")), load_trained(str(tmp_path / "last.ckpt"))
    held_out = split(data, recipe.protocol, recipe.hold_out, recipe.seed).validation
    validation = [sample for sample in held_out if sample.set_name != "demo-polyp"]
    assert len(validation) % 2, "an odd number, which Lightning pads"
    module = Training(trained.network, recipe, ([], validation), LOWEST_THRESHOLDS, {})
    trainer = lightning.Trainer("cpu", precision="bf16-mixed", logger=False, enable_progress_bar=False)
    (alone,) = trainer.validate(module, verbose=False)
    assert len(alone) == 6 and alone == {k: pytest.approx(float(together[k]), abs=1e-4) for k in alone}


def test_a_resplit_stops_early_says_so_and_is_tested_only_on_what_it_held_back(demo_frames, tmp_path):
    data, mask = tmp_path / "data", cv2.circle(np.zeros((90, 160), np.uint8), (90, 45), 20, 255, -1)
    for index, frame in enumerate(demo_frames[:60:5]):
        write_image(data / f"demo/images/{index}.png", cv2.resize(frame, (160, 90)))
        write_image(data / f"demo/masks/{index}.png", mask)
    stalling = 'protocol = "merged"\nkeep = "best"\npatience = 1\n' + RECIPE.replace(
        "epochs = 8", "epochs = 60"
    )
    (tmp_path / "r.toml").write_text(stalling)
    best = load_trained(str(fit(read_recipe(str(tmp_path / "r.toml")), data, tmp_path)))
    last = load_trained(str(tmp_path / "last.ckpt"))
    assert best.origin["epochs_run"] + 1 == last.origin["epochs_run"] < 60

    shipped = load_trained("fast")
    export_onnx(dataclasses.replace(shipped, origin={"init": best.origin}), tmp_path / "m.onnx")
    assert evaluate_model(str(tmp_path / "m.onnx"), "openvino", data)["sets"]["demo"]["images"] == 2
    assert not any("resplit" in json.dumps(load_model(name).origin) for name in shipped_models())


def test_normalising_across_gpus_changes_nothing_else_in_a_network():
    network = load_trained("fast").network
    picture = torch.from_numpy(load_model("fast").self_check[0].picture.copy())[None]
    before = network(picture)
    shared = SharedBatchNorm().apply(network).eval()
    assert any(isinstance(layer, torch.nn.SyncBatchNorm) for layer in shared.modules())
    assert torch.allclose(shared(picture), before, atol=1e-4)


def test_a_run_is_not_resumed_on_other_pictures_of_the_same_count(data, tmp_path):
    recipe = read_recipe(str(data / "tiny.toml")).model_copy(update={"epochs": 1})
    fit(recipe, shutil.copytree(data / "demo", tmp_path / "a/demo"), tmp_path / "run")
    fit(recipe, shutil.copytree(data / "demo", tmp_path / "moved/demo"), tmp_path / "run")
    for changed in ("images", "masks"):
        other = shutil.copytree(data / "demo", tmp_path / changed / "demo")
        path = min((other / changed).iterdir())
        write_image(path, read_image(path)[::-1])
        with pytest.raises(RelookError, match="on other data"):
            fit(recipe, other, tmp_path / "run")


def test_masked_clips_train_too_and_a_long_one_counts_for_no_more(tmp_path, demo_frames):
    shutil.copy(DEMO_CLIP, tmp_path / "demo.mp4")
    mask = cv2.circle(np.zeros(demo_frames[0].shape[:2], np.uint8), (700, 300), 60, 255, -1)
    for index in (0, 5, 10):
        write_image(tmp_path / f"demo/{index:04}.png", mask)
    samples = clip_samples(tmp_path, unpack_to=tmp_path / ".frames")
    errors = [[cv2.absdiff(one.read()[0], frame).mean() for frame in demo_frames[:3]] for one in samples]
    assert np.argmin(errors, 1).tolist() == [0, 1, 2]
    recipe = read_recipe("accurate").model_copy(update={"frames_per_clip": 2})
    epoch = TrainingEpoch(ImageCache(samples, 64), recipe, epoch=0)
    assert len(epoch) == 2 * recipe.views.repeats and set(epoch.order) == {0, 1, 2}


def test_a_blended_view_is_left_to_the_teacher():
    pictures = torch.arange(8, dtype=torch.uint8).mul(30).view(8, 1, 1, 1).expand(8, 4, 4, 3)
    blended, trust = mix_up(pictures, torch.ones(8), share=0.25)
    assert (
        (blended != pictures).flatten(1).all(1).tolist() == (trust == 0).tolist() == [True] * 2 + [False] * 6
    )
    polyp, logits = torch.full((1, 32, 32), 255), torch.full((1, 2, 8, 8), -5.0)
    assert peaks_loss(logits, polyp, torch.zeros(1, 16, 16, dtype=torch.uint8), torch.zeros(1)) == 0


def test_a_shipped_model_can_be_trained_further_with_a_teacher(data, tmp_path):
    taught = {"distillation": 1.0, "views": Augmentation(mixup=0.25), "closing": Closing()}
    recipe = read_recipe("fast").model_copy(update={"epochs": 1, "batch_size": 8} | taught)
    tuned = load_trained(str(fit(recipe, data, tmp_path, init="fast", teacher="fast")))
    shipped = load_trained("fast")
    before, after = (trained.network.decoder.rough.weight.flatten() for trained in (shipped, tuned))
    assert 0.9 < torch.cosine_similarity(before, after, 0) < 1
    assert tuned.origin["init"] == tuned.origin["teacher"] == shipped.origin
    assert len(list(tmp_path.glob("model-labelled/*/demo-polyp/*.png"))) == 3


def test_a_taught_run_is_not_resumed_without_its_teacher(data, tmp_path):
    recipe = read_recipe(str(data / "tiny.toml")).model_copy(update={"epochs": 1, "imitation": 1.0})
    fit(recipe, data / "demo", tmp_path, teacher="fast")
    with pytest.raises(RelookError, match="another --teacher"):
        fit(recipe, data / "demo", tmp_path)


def test_export_load_and_export_again_gives_the_same_maps(tmp_path, runtime, demo_frames):
    export_onnx(load_trained("fast"), tmp_path / "again.onnx")
    again = load_model(tmp_path / "again.onnx")
    picture = cv2.resize(demo_frames[EXAMINING], (again.size, again.size))
    assert np.array_equal(
        open_runtime(again, "openvino", threads=1).infer(picture)["logits"], runtime.infer(picture)["logits"]
    )
    assert (again.thresholds, again.origin) == (runtime.model.thresholds, runtime.model.origin)
    assert b"site-packages" not in again.content


@pytest.mark.parametrize("recipe", ["fast", "psnet-short", "prapnet"])
def test_views_keep_the_mask_on_the_polyp(tmp_path, recipe):
    picture = np.full((200, 240, 3), (120, 70, 50), np.uint8)
    mask = cv2.circle(np.zeros((200, 240), np.uint8), (150, 80), 35, 255, -1)
    picture[mask > 0] = (220, 140, 110)
    write_image(tmp_path / "images/a.png", picture)
    write_image(tmp_path / "masks/a.png", mask)
    recipe, hiding = read_recipe(recipe), {"degraded": 0, "mosaic": 0, "instrument": 0, "screen": 0}
    recipe = recipe.model_copy(update={"views": recipe.views.model_copy(update=hiding)})
    views = TrainingEpoch(ImageCache(find_samples(tmp_path) * 40, recipe.architecture.size), recipe, epoch=0)
    for view in (views[index] for index in range(40)):
        if (view.polyp == 255).mean() > 0.02:
            wall = (view.polyp == 0) & view.picture.any(2)
            assert np.median(view.picture[view.polyp == 255]) > 1.2 * np.median(view.picture[wall])


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_built_in_recipes_are_valid(path):
    assert read_recipe(path.stem).name == path.stem


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_can_start_its_own_recipe(name):
    assert read_architecture(load_model(name).architecture) == read_recipe(name).architecture


def test_a_recipe_may_come_from_windows_and_a_misspelt_key_is_named(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(RECIPE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_recipe(str(path)).epochs == 8
    path.write_text(RECIPE.replace("decoder_rate", "decoder_rat"))
    with pytest.raises(RelookError, match=r"mine\.toml: .*optimiser\.decoder_rat: Extra"):
        read_recipe(str(path))


def test_a_model_from_before_architectures_had_kinds_loads_back(tmp_path):
    graph = onnx.load_from_string(load_model("fast").content)
    stored = json.loads(graph.metadata_props[0].value)
    stored["architecture"] = {key: stored["architecture"][key] for key in ("encoder", "size", "widths")}
    graph.metadata_props[0].value = json.dumps(stored)
    onnx.save(graph, tmp_path / "old.onnx")
    assert load_trained(str(tmp_path / "old.onnx")).network.architecture == read_recipe("fast").architecture


def test_schedules_have_the_stated_rates():
    paper, fast = read_recipe("psnet"), read_recipe("fast")
    shares = np.vectorize(rate_schedule(paper, 400_000))
    assert 4e-4 * shares([0, 20_000, 210_000]) == pytest.approx([2.1052e-5, 4e-4, 4e-4 * 0.5**0.98], rel=0.01)
    shares = np.vectorize(rate_schedule(fast, 7200))
    assert shares([5999, 6030, 7199]) == pytest.approx([0, fast.closing.restart, 0], abs=0.01)
    assert (fast.views_in(59), fast.views_in(60)) == (fast.views, fast.closing.views)
