"""Running ONNX graphs, on a GPU if the installed onnxruntime offers one."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, PluginError, Regions

# TF32 would round CUDA's products to 10 bits, and signatures must not depend on where they were made.
_GPUS = {"CUDAExecutionProvider": {"use_tf32": "0"}, "MIGraphXExecutionProvider": {}, "DmlExecutionProvider": {}}
_WORKERS_ON_A_GPU = 4


class NetworkDescriptor(Descriptor):
    def most_workers(self) -> int | None:
        """Each worker holds its own copy of the network in the GPU's memory."""
        return _WORKERS_ON_A_GPU if (os.cpu_count() or 1) > _WORKERS_ON_A_GPU and gpus() else None


@cache
def _onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as it loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, and for a host program that has loaded it already
    return onnxruntime


def gpus() -> list[tuple[str, dict[str, str]]]:
    """onnxruntime's providers for a GPU, with their options. Others that it offers may use the network."""
    return [(name, options) for name, options in _GPUS.items() if name in _onnxruntime().get_available_providers()]


def session(graph: Path) -> Any:
    """It computes on one thread, as all that makes a signature does, so that `--jobs` changes no result."""
    options = _onnxruntime().SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures are raised, and need not be printed as well
    try:
        return _onnxruntime().InferenceSession(graph, options, [*gpus(), "CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's have no common base
        raise PluginError(f"onnxruntime cannot load {graph} ({' '.join(str(error).split())}).") from error


@lru_cache(maxsize=4)
def cached_session(graph: Path) -> Any:
    """For a graph that CIREC has built, which never changes."""
    try:
        return session(graph)
    except PluginError as error:
        raise PluginError(f"{error} Delete the folder {graph.parent}, and it is built again.") from error


def as_input(pixels: Pixels, width: int, height: int) -> Array:
    """A batch of one image at this size, with its values from 0 to 255, as (1, 3, height, width)."""
    skips_pixels = pixels.shape[0] > 2 * height or pixels.shape[1] > 2 * width  # only then is averaging worth its time
    resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if skips_pixels else cv2.INTER_LINEAR)
    return np.array(cv2.split(resized), np.float32)[None]


def crops(image: Pixels, regions: Regions) -> Iterator[Pixels]:
    return (image[y : y + height, x : x + width] for x, y, width, height in regions.boxes)
