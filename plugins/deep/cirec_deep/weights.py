"""Finding a model's files. Only `download` uses the network, and it takes no code and no pickles."""

import shlex
from functools import cache
from pathlib import Path

from cirec_cli.plugin import PluginError

_FILES = ("config.json", "model.safetensors")


def _local(model: str) -> Path | None:
    given = Path(model).expanduser()
    if given.is_dir():
        return given.resolve()
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(model, name) for name in _FILES]
    except errors.HFValidationError as error:
        raise PluginError(
            f"The model {model!r} is neither a folder nor a name such as facebook/dinov2-small."
        ) from error
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


@cache
def folder(model: str) -> Path:
    found = _local(model)
    if found is None:
        spec = shlex.quote(f"dinov2:model={model}")
        raise PluginError(
            f"The model {model!r} is not on this machine, and an index alone never starts a download. "
            f"To download it, run: cirec describe IMAGE --descriptor {spec}"
        )
    return found


def download(model: str) -> None:
    if _local(model):
        return
    import huggingface_hub

    verbosity = huggingface_hub.logging.get_verbosity()
    huggingface_hub.logging.set_verbosity_error()  # it would log every retry
    try:
        for name in _FILES:
            huggingface_hub.hf_hub_download(model, name)
    except Exception as error:  # of the hub, the HTTP library or the disk
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise PluginError(
            f"Cannot download the model {model!r} from huggingface.co ({cause}). "
            "Check the name and the connection, or set the descriptor's model to a folder that holds it."
        ) from error
    finally:
        huggingface_hub.logging.set_verbosity(verbosity)
