"""A model's files, from a folder or from the Hugging Face hub."""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from indexer.errors import MemkitError

# In order of preference: 8-bit weights are a quarter of the download and run twice as fast.
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx", "model.onnx")
SAFETENSORS = "model.safetensors"
_WEIGHTS = (*ONNX_FILES, SAFETENSORS, "pytorch_model.bin")
_DESCRIPTIONS = (".json", ".txt", ".model")


class ModelError(MemkitError):
    """A model cannot be fetched, loaded or run. Search by words is not affected."""


def is_folder_name(name: str) -> bool:
    """Tell a path from a hub name by its form: a repository could hold a folder named like a model."""
    return name.startswith(("~", ".")) or os.path.isabs(name)


def model_folder(name: str, *, download: bool = False, notify: Callable[[str], None] | None = None) -> Path:
    """Return the model's folder, fetching it only if `download` allows and it is not on this machine."""
    if is_folder_name(name):
        folder = Path(name).expanduser()
        if not _is_complete(folder):
            raise ModelError(
                f"{folder} holds no model. Name a folder with config.json, a tokenizer, "
                f"and model.onnx or {SAFETENSORS}."
            )
        return folder
    if folder_in_cache := _cached(name):
        return folder_in_cache
    if not download:
        raise ModelError(f"The model {name} is not on this machine. Run `memkit embed` to fetch it.")
    return _download(name, notify)


def fingerprint(folder: Path) -> str:
    """Identify the weights: the same when the folder is moved, and another when they are replaced."""
    weights = next(folder / file for file in _WEIGHTS if (folder / file).is_file())
    size, checksum = weights.stat().st_size, 0
    with weights.open("rb") as file:
        for start in range(0, size, max(4096, size // 64)):
            file.seek(start)
            checksum = zlib.crc32(file.read(4096), checksum)
    return f"{size}-{checksum:08x}"


def read_json(file: Path) -> Any:
    """Parse a JSON file. A missing file is an empty table."""
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any((folder / file).is_file() for file in _WEIGHTS)


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a hub name; downloading will say so
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
    return None


def _download(name: str, notify: Callable[[str], None] | None) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        files = list_repo_files(name)
        weights = next((file for file in _WEIGHTS if file in files), None)
        if weights is None or "config.json" not in files:
            raise FileNotFoundError("it has no weights that memkit can load")
        if notify:
            notify(f"Fetching the model {name} from the Hugging Face hub; this happens once.")
        wanted = [file for file in files if _is_needed_with(weights, file)]
        # The weights come last, so that their presence tells that a download was finished.
        fetched = {file: hf_hub_download(name, file) for file in (*wanted, weights)}
    except Exception as error:  # the hub's client raises those of its HTTP library too
        raise ModelError(
            f"The model {name} cannot be fetched from the Hugging Face hub ({first_line(error)}). "
            "Check the name and the network, or give the full path of a folder that holds the model."
        ) from None
    return Path(fetched["config.json"]).parent


def _is_needed_with(weights: str, file: str) -> bool:
    in_module = file[0].isdigit() and "/" in file  # such as 1_Pooling/ and 2_Dense/
    return in_module or file == f"{weights}_data" or ("/" not in file and file.endswith(_DESCRIPTIONS))


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160].rstrip(".")
