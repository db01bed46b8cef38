"""The torch runtime's program, compiled by Torch-TensorRT where that extra is installed."""

import logging
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

import torch

from relook.inference.base import TOLERANCE, cache_folder
from relook.inference.extras import first_line
from relook.inference.model import Model
from relook.inference.torch_programs import Program

Network = Callable[[torch.Tensor], list[torch.Tensor]]

log = logging.getLogger(__name__)


def compiled_if_possible(program: Program, model: Model, device: torch.device) -> Network:
    """The compiled program, or the plain one if Torch-TensorRT is absent, fails, or changes the answer."""
    if find_spec("torch_tensorrt") is None:
        return program
    picture = torch.from_numpy(model.self_check[0].picture)[None].to(device)
    # Exported from the operations that the reader allows, so still no code from the file runs.
    # TensorRT cannot take uint8 between two parts of a graph, so it gets the picture already cast.
    example = picture.to(program.dtype)
    try:
        exported = torch.export.export(program, (example,), strict=False)
        compiled = import_module("torch_tensorrt").dynamo.compile(
            exported,
            [example],
            use_explicit_typing=True,
            min_block_size=1,
            cache_built_engines=True,
            reuse_cached_engines=True,
            immutable_weights=False,  # its cache holds engines without their weights
            engine_cache_dir=str(cache_folder() / "torch-tensorrt"),
        )
        pairs = zip(compiled(example), program(picture), strict=True)
        if not all((given - expected).norm() <= TOLERANCE * expected.norm() for given, expected in pairs):
            raise ValueError("its answer is wrong")
    except Exception as error:  # its converters raise all kinds
        log.warning("Torch-TensorRT is not used: %s", first_line(error))
        return program
    return lambda pictures: compiled(pictures.to(program.dtype))
