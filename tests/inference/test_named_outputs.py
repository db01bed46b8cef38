"""A network with several heads, through export and each runtime."""

import dataclasses

import pytest

from relook import RelookError, load_model
from relook.inference import open_checked
from relook.inference.base import WrongAnswerError, self_check
from relook.inference.model import read_model
from relook.inference.tensorrt_engines import compile_engine
from runtime_fixtures import flat_picture, noise_picture, relative_error

torch = pytest.importorskip("torch")
pytest_plugins = ["runtime_fixtures"]


@pytest.fixture(scope="module")
def models(many_heads, tmp_path_factory):
    from relook_train.export import export_onnx, export_program

    folder = tmp_path_factory.mktemp("heads")
    export_onnx(many_heads, folder / "heads.onnx")
    export_program(many_heads, folder / "heads.pt2")
    return {"openvino": read_model(folder / "heads.onnx"), "torch": read_model(folder / "heads.pt2")}


@pytest.mark.parametrize("name", ["openvino", "torch"])
def test_each_output_comes_under_its_name(models, many_heads, name):
    picture = noise_picture(models[name])
    expected = many_heads.network(torch.from_numpy(picture)[None])
    outputs = open_checked(name, models[name], threads=1).infer(picture)
    assert relative_error(outputs, {key: batch[0].detach().numpy() for key, batch in expected.items()}) < 0.05


def test_tensorrt_binds_and_copies_each_output(models, fake_gpu):
    trt = fake_gpu(model=(model := models["openvino"]))
    runtime = open_checked("tensorrt", model)
    outputs = runtime.infer(flat_picture(model, 7))
    runtime.close()
    assert (outputs["view"].tolist(), outputs["embedding"].tolist(), outputs["tool"]) == (
        [7] * 3,
        [7] * 64,
        7,
    )
    trt.driver.assert_all_freed()


def test_tensorrt_builds_it(models, tmp_path):
    pytest.importorskip("tensorrt_rtx")
    assert b"embedding" in compile_engine(models["openvino"], tmp_path / "heads.engine").read_bytes()


@pytest.mark.parametrize("fault", ["zero", "nan", "stale"])
@pytest.mark.parametrize("output", ["view", "embedding", "tool"])
def test_the_self_check_covers_each_output(models, output, fault):
    runtime = open_checked("openvino", models["openvino"], threads=1)
    infer, first = runtime.infer, runtime.model.self_check[0].outputs[output]
    if fault == "stale":  # the second picture's answer is clearly another, and never comes
        second = runtime.model.self_check[1]
        second = dataclasses.replace(second, outputs=second.outputs | {output: first * 2})
        runtime.model = dataclasses.replace(runtime.model, self_check=[runtime.model.self_check[0], second])
    runtime.infer = lambda picture: (
        infer(picture) | {output: first * {"zero": 0, "nan": torch.nan}.get(fault, 1)}
    )
    with pytest.raises(WrongAnswerError, match=output):
        self_check(runtime)


def test_it_is_no_choice_for_the_segmenter(models):
    with pytest.raises(RelookError, match="not a segmenter"):
        load_model(models["openvino"].path)
