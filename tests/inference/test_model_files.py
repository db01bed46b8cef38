"""Model files of both formats open whole, and damaged ones do not open."""

import json
import zlib

import numpy as np
import onnx
import pytest

from relook import RelookError, load_model, open_runtime


def written_in(file_format, model, path, *extra_weights):
    proto, stored = onnx.load_from_string(model.content), json.loads(model.metadata())
    proto.graph.initializer.extend(extra_weights)
    stored |= {"format": file_format, "graph_crc32": zlib.crc32(proto.graph.SerializeToString())}
    if file_format == 1:  # as 0.1.0 to 0.3.0 wrote it
        del stored["graph_crc32"]
        stored["self_check"] = [
            {"png": one["png"], **one["outputs"]["logits"]} for one in stored["self_check"]
        ]
    onnx.helper.set_model_props(proto, {"relook": json.dumps(stored)})
    path.write_bytes(proto.SerializeToString())
    return path


@pytest.mark.parametrize("file_format", [1, 2])
def test_a_sound_file_opens_even_with_constants_that_are_mostly_zero(runtime, tmp_path, file_format):
    mask = onnx.numpy_helper.from_array(np.pad(np.float16([-100]), 9000), "mask")
    model = load_model(written_in(file_format, runtime.model, tmp_path / "m.onnx", mask))
    assert (model.thresholds, model.output_shapes) == (runtime.model.thresholds, runtime.model.output_shapes)
    open_runtime(model, "openvino", 1)


@pytest.mark.parametrize("length", [4096, 65536])
@pytest.mark.parametrize("file_format", [1, 2])
def test_a_zeroed_block_is_noticed_anywhere_in_the_weights(runtime, tmp_path, file_format, length):
    path = written_in(file_format, runtime.model, tmp_path / "m.onnx")
    content = path.read_bytes()
    for start in np.linspace(0.15 * len(content), 0.85 * len(content), 25, dtype=int):
        path.write_bytes(content[:start] + bytes(length) + content[start + length :])
        with pytest.raises(RelookError, match="damaged"):
            load_model(path)


def test_with_a_checksum_one_wrong_bit_is_noticed(runtime, tmp_path):
    content = bytearray(written_in(2, runtime.model, path := tmp_path / "m.onnx").read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(RelookError, match="weights are damaged"):
        load_model(path)
