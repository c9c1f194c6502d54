"""SigLIP (Zhai et al., 2023), which gives a picture and the words that describe it vectors of like direction."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from cirec_cli.plugin import Array, HubModel, Pixels, PluginError, Regions, hash_files, unit
from cirec_plugins.networks import runtime
from cirec_plugins.networks.pinned import Pinned

_SIDE, _TOKENS = 224, 64
_HUB = HubModel(
    "google/siglip-base-patch16-224",
    ("model.safetensors", "tokenizer.json"),
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
)
_HASH = "e8828cf0da68d01e"


def _build(source: Path, target: Path, rounded: bool) -> None:
    from cirec_plugins.networks import siglip_graphs

    siglip_graphs.build(source, target, rounded)


def network() -> Pinned:
    """onnxruntime multiplies whole numbers only on a CPU, so a GPU gets the weights as they were published."""
    rounded = not runtime.gpus()
    return Pinned("siglip", _HUB, _HASH, "1-rounded" if rounded else "1", partial(_build, rounded=rounded))


class Siglip(runtime.NetworkDescriptor):
    """Each region, squeezed to a square, goes through the network by itself. Vectors have 768 values and length 1."""

    name = "siglip"
    version = "1"

    model: Path | None = None

    def fetch(self) -> None:
        network().fetch(self.model)

    def weights_hash(self) -> str:
        return hash_files(self.model / name for name in _HUB.files) if self.model else _HASH

    def describe(self, image: Pixels, regions: Regions) -> Array:
        return self._run("image.onnx", [runtime.as_input(crop, _SIDE, _SIDE) for crop in runtime.crops(image, regions)])

    def embed_text(self, texts: Sequence[str]) -> Array:
        tokenizer = _tokenizer(network().graphs(self.model) / "tokenizer.json")
        return self._run("text.onnx", [_tokens(tokenizer, text) for text in texts])

    def _run(self, graph: str, inputs: Sequence[Array]) -> Array:
        """One at a time: the rounding of a batch would make each vector depend on the others."""
        session = runtime.cached_session(network().graphs(self.model) / graph)
        return unit(np.concatenate([session.run(None, {"input": each})[0][0] for each in inputs]))


@lru_cache(maxsize=1)
def _tokenizer(path: Path) -> Any:
    import tokenizers

    return tokenizers.Tokenizer.from_file(str(path))


def _tokens(tokenizer: Any, text: str) -> Array:
    """Padded with the token that ends a text, as in training."""
    *words, end = tokenizer.encode(text).ids
    if not words:
        raise PluginError(f"{text!r} has no words, only punctuation.")
    if not any(letter.isalnum() and letter.isascii() for letter in text):  # other scripts would give results by chance
        raise PluginError(f"{text!r} has letters that SigLIP does not know. It was trained on English.")
    if len(words) >= _TOKENS:
        raise PluginError(f"The text is too long: it has {len(words)} words or parts of one, and {_TOKENS - 1} fit.")
    return np.array([words + [end] * (_TOKENS - len(words))], np.int64)
