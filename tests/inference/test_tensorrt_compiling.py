"""Real engines, built by TensorRT for RTX with no GPU."""

import dataclasses
import sys
from types import ModuleType

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from relook.errors import RelookError
from relook.inference import cache
from relook.inference.folding import graph_for_tensorrt
from relook.inference.model import load_model, shipped_models
from relook.inference.openvino import OpenVinoRuntime
from relook.inference.tensorrt_engines import compile_engine, parse_network
from relook.inference.tensorrt_packages import choose_package
from runtime_fixtures import HOPPER, TURING, noise_picture, relative_error

tensorrt_rtx = pytest.importorskip("tensorrt_rtx")
pytest_plugins = ["runtime_fixtures"]
pytestmark = pytest.mark.usefixtures("runtime_cache", "fit_card")


def layer_types(model, kind):
    """The types that layers of this kind compute in. The network is strongly typed, so they are binding."""
    _builder, network, _parser = parse_network(model, choose_package(None))
    assert network.get_flag(tensorrt_rtx.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    layers = [layer for layer in network if layer.type.name == kind]
    return {end.dtype.name for layer in layers for end in (layer.get_input(0), layer.get_output(0))}


def share_of_fp16_filters(model, engine):
    """An engine cannot be opened without a GPU, but it holds its filters as its kernels read them."""
    graph = onnx.load_from_string(graph_for_tensorrt(model)).graph
    weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    filters = [weights[node.input[1]] for node in graph.node if node.op_type == "Conv"]
    channels_last = [each.astype(np.float16).transpose(0, 2, 3, 1).tobytes() for each in filters]
    return np.mean([each in engine for each in channels_last])


def with_graph(model, graph):
    return dataclasses.replace(model, content=graph.SerializeToString())


def computing_in_fp32(model):
    """The trap: the file's weights are still FP16, and are cast to float."""
    proto = onnx.load_from_string(graph_for_tensorrt(model))
    graph = proto.graph
    for node in graph.node:
        if node.op_type == "Cast":
            node.attribute[0].i = TensorProto.FLOAT
    for weight in graph.initializer:
        if weight.data_type == TensorProto.FLOAT16:
            cast = helper.make_node("Cast", [f"{weight.name}.half"], [weight.name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
            weight.name += ".half"
    return with_graph(model, proto)


def small_model(model, *nodes):
    tensors = [helper.make_tensor_value_info(name, TensorProto.FLOAT16, (1, 4, 8)) for name in "xy"]
    gain = numpy_helper.from_array(np.full(8, 2, np.float16), "gain")
    graph = helper.make_graph(nodes, "small", tensors[:1], tensors[1:], [gain])
    return with_graph(
        model, helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])
    )


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_compiles_with_fp16_convolutions(name, tmp_path):
    model = load_model(name)
    engine = compile_engine(model, tmp_path / "model.engine").read_bytes()
    assert layer_types(model, "CONVOLUTION") == {"HALF"}
    assert share_of_fp16_filters(model, engine) > 0.8  # those on RGB are padded, and so not found


def test_both_fp16_checks_fail_on_an_fp32_graph(onnx_model):
    model = computing_in_fp32(onnx_model)
    assert layer_types(model, "CONVOLUTION") == {"FLOAT"}
    assert share_of_fp16_filters(model, compile_engine(model).read_bytes()) == 0


def test_the_restated_graph_is_valid_and_computes_the_same(onnx_model):
    restated = dataclasses.replace(onnx_model, content=graph_for_tensorrt(onnx_model))
    onnx.checker.check_model(restated.content, full_check=True)
    picture = noise_picture(onnx_model)
    logits, expected = (OpenVinoRuntime(model, 1).infer(picture) for model in (restated, onnx_model))
    assert relative_error(logits, expected) < 0.01


def test_norms_and_softmax_compute_in_fp32(onnx_model):
    norm = helper.make_node("LayerNormalization", ["x", "gain", "gain"], ["normed"])
    model = small_model(onnx_model, norm, helper.make_node("Softmax", ["normed"], ["y"]))
    assert layer_types(model, "NORMALIZATION") == layer_types(model, "SOFTMAX") == {"FLOAT"}

    large = np.tile(np.float16([300, -300]), 16).reshape(1, 4, 8)  # their squares overflow FP16
    (result,) = ReferenceEvaluator(graph_for_tensorrt(model)).run(None, {"x": large})
    assert result.dtype == np.float16
    np.testing.assert_allclose(result[0, 0, :2], np.exp([4, 0]) / (4 * np.exp(4) + 4), rtol=0.01)


def test_turing_gets_an_engine_of_its_own(onnx_model, fit_card, runtime_cache):
    portable = compile_engine(onnx_model)
    fit_card(TURING)
    turing = compile_engine(onnx_model)
    assert portable.parent == turing.parent == runtime_cache
    assert len(cache.read_entry(portable)) != len(cache.read_entry(turing))


def test_the_standard_package_is_asked_for_nothing_that_only_rtx_has(onnx_model, fit_card, monkeypatch):
    standard = ModuleType("tensorrt")
    standard.__version__ = "11.0.0"
    for shared in ("Builder", "ILogger", "NetworkDefinitionCreationFlag", "OnnxParser"):
        setattr(standard, shared, getattr(tensorrt_rtx, shared))
    monkeypatch.setitem(sys.modules, "tensorrt", standard)
    fit_card(HOPPER)
    path = compile_engine(onnx_model)
    assert "tensorrt-11.0.0-NVIDIA_H100_sm90" in path.name
    assert share_of_fp16_filters(onnx_model, path.read_bytes()) > 0.8


def test_a_graph_that_cannot_be_built_gets_one_line_and_no_file(onnx_model, tmp_path, capfd):
    model = small_model(onnx_model, helper.make_node("Det", ["x"], ["y"]))
    with pytest.raises(RelookError, match=r"\A.*fast.onnx: TensorRT cannot build it \(.+\).*\Z"):
        compile_engine(model, tmp_path / "model.engine")
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_wrong_calls_are_refused(onnx_model, tmp_path):
    model = dataclasses.replace(onnx_model, path=tmp_path / "copy.onnx")
    model.path.write_bytes(model.content)
    with pytest.raises(RelookError, match="would be overwritten"):
        compile_engine(model, model.path)
    with pytest.raises(RelookError, match="would be overwritten"):
        compile_engine(model, tmp_path)
    with pytest.raises(RelookError, match=r"only the torch runtime runs a \.pt2"):
        compile_engine(dataclasses.replace(model, content=b"PK"))
