"""Running the network, on a GPU if there is one."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from cirec_cli.plugin import Array

_BATCH = 16
# ImageNet's statistics, with which DINOv2 was trained.
_MEAN, _DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)


@lru_cache(maxsize=2)
def _load(folder: Path) -> Any:
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(
        folder,
        local_files_only=True,
        use_safetensors=True,
        trust_remote_code=False,
        attn_implementation="sdpa",  # a config may otherwise name a kernel to fetch and run
        dtype=torch.float32,
    )
    return model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()


def tokens(folder: Path, images: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
    """For each square RGB image: its class token, and its patch tokens as (rows, columns, length)."""
    model, remaining = _load(folder), iter(images)
    while batch := list(islice(remaining, _BATCH)):
        pixels = torch.from_numpy((np.stack(batch) - _MEAN) / _DEVIATION).permute(0, 3, 1, 2)
        with torch.inference_mode():
            outputs = model(pixel_values=pixels.to(model.device)).last_hidden_state.cpu().numpy()
        side = pixels.shape[2] // model.config.patch_size
        yield from ((each[0], each[-side * side :].reshape(side, side, -1)) for each in outputs)
