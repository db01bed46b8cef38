"""The figures to report from a machine with an NVIDIA card: python -m scripts.measure.gpu"""

import platform
import sys
from contextlib import closing
from functools import partial

import torch

import relook
from relook.arrays import Image
from relook.benchmark import benchmark
from relook.inference import nvidia, open_checked
from relook_train.networks import Segmenter
from relook_train.trained import load_trained
from scripts.measure.timing import median_ms

GOALS = {"fast": 1.0, "accurate": 2.0}  # ms a frame
TIMES_EAGER = 5


@torch.inference_mode()
def eager(network: Segmenter, picture: Image) -> object:
    """From host memory to host memory, as a runtime goes."""
    return network(torch.from_numpy(picture)[None].cuda()).cpu()


def main() -> None:
    """Print each model's latency on each GPU runtime, beside eager PyTorch's."""
    if (gpu := nvidia.find_gpu()) is None or not torch.cuda.is_available():
        sys.exit("This needs an NVIDIA card that PyTorch can use; `relook doctor` says more.")
    print(f"Please report all of this, with the result of the GPU tests above.\n{gpu}")
    print(f"Relook {relook.__version__}, torch {torch.__version__}, {platform.platform()}")
    for name, goal in GOALS.items():
        model = relook.load_model(name)
        picture = model.self_check[0].picture
        baseline = median_ms(partial(eager, load_trained(name).network.cuda(), picture))
        print(f"{name}: eager FP32 takes {baseline:.2f} ms. Goals: {goal} ms, {TIMES_EAGER} times that.")
        for kind in ("tensorrt", "torch"):
            try:
                with closing(open_checked(kind, model, gpu_only=True)) as runtime:
                    ms, fps = median_ms(partial(runtime.infer, picture)), benchmark(runtime, None)["fps"]
                print(f"  {kind}: {ms:.2f} ms, {baseline / ms:.1f} times eager; {fps} fps end to end")
            except relook.RelookError as error:
                print(f"  {kind}: {error}")


if __name__ == "__main__":
    main()
