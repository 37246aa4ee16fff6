"""A model's file: weights, architecture, calibration and the CPU engine's graphs, all in one.

It is a safetensors file, read without torch. Because the graphs travel inside it, they cannot
be left behind or fall out of step with the weights. docs/model.md gives the format.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from uast_ros.architecture import Architecture
from uast_ros.boxes import Array
from uast_ros.calibration import Calibration
from uast_ros.errors import InputError, ModelError
from uast_ros.files import replacing
from uast_ros.settings import from_mapping

FORMAT_VERSION = 2
MAX_FILE_BYTES = 10**9  # The paper's ResNet-50 model takes about a tenth of that.
MAX_METADATA_CHARACTERS = 10**6
SHIPPED = Path(__file__).parent / "weights"
EXPORT_PREFIX = "export/"
METADATA_KEY = "uast_ros"


def model_file(model: str | Path) -> Path:
    """A shipped model by name, or any by path."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    path = shipped.get(str(model), Path(model).expanduser())
    if not path.is_file():
        raise ModelError(f"model {str(model)!r} is not a file, nor one of: {', '.join(shipped)}")
    return path


@dataclass(frozen=True)
class Bundle:
    architecture: Architecture
    weights: dict[str, Array]
    calibration: Calibration = field(default_factory=Calibration)
    exports: dict[str, bytes] = field(default_factory=dict)

    @property
    def calibration_warning(self) -> str:
        """Why this model's certainty is not a probability, or empty if it is one."""
        if self.calibration.fitted_to == _checksum(self.weights):
            return ""
        cause = "was fitted to other weights" if self.calibration.fitted_to else "was never fitted"
        return (
            f"the model's calibration {cause}, so its certainty is a score and not a probability; "
            "fit it with `uast calibrate`"
        )

    def with_calibration(self, calibration: Calibration) -> Bundle:
        """Returns this model with a calibration that has been fitted to its present weights."""
        return replace(self, calibration=replace(calibration, fitted_to=_checksum(self.weights)))

    @classmethod
    def load(cls, model: str | Path) -> Bundle:
        path = model_file(model)
        metadata, tensors = _read(path)
        try:
            architecture = from_mapping(Architecture, metadata["architecture"], "architecture")
            calibration = from_mapping(Calibration, metadata["calibration"], "calibration")
        except (InputError, KeyError) as error:
            raise ModelError(f"{path} has damaged metadata: {error}") from error
        exports = {
            name.removeprefix(EXPORT_PREFIX): tensors.pop(name).tobytes()
            for name in list(tensors)
            if name.startswith(EXPORT_PREFIX)
        }
        bundle = cls(architecture, tensors, calibration, exports)
        # Version 1 did not record the weights of a fit, so any fit in it is taken to be its own.
        if metadata["format_version"] == 1 and calibration != Calibration():
            return bundle.with_calibration(calibration)
        return bundle

    def save(self, path: Path) -> None:
        tensors = self.weights | {
            EXPORT_PREFIX + name: np.frombuffer(data, np.uint8)
            for name, data in self.exports.items()
        }
        metadata = {
            "format_version": FORMAT_VERSION,
            "architecture": asdict(self.architecture),
            "calibration": asdict(self.calibration),
        }
        metadata["sha256"] = _checksum(tensors, metadata)
        with replacing(path) as draft:
            draft.write_bytes(save(tensors, {METADATA_KEY: json.dumps(metadata)}))


def _checksum(tensors: dict[str, Array], metadata: dict[str, Any] | None = None) -> str:
    """The SHA-256 of the metadata, and of each tensor's name, type, shape and values."""
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """Returns a file's metadata and tensors, once they have passed the limits and the checksum."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ModelError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB for a model")
    try:
        with safe_open(path, "numpy") as file:
            metadata = _parsed_metadata((file.metadata() or {}).get(METADATA_KEY), path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, TypeError) as error:
        raise ModelError(f"{path} is truncated or not a safetensors file: {error}") from error
    stated = metadata.pop("sha256", None)
    if (stated or metadata["format_version"] > 1) and stated != _checksum(tensors, metadata):
        raise ModelError(f"{path} is damaged: it does not match its checksum; copy it again")
    return metadata, tensors


def _parsed_metadata(text: str | None, path: Path) -> dict[str, Any]:
    if text is None:
        raise ModelError(f"{path} is not a uast_ros model: it has no architecture inside")
    if len(text) > MAX_METADATA_CHARACTERS:
        raise ModelError(f"{path} has over {MAX_METADATA_CHARACTERS:,} characters of metadata")
    try:
        metadata = json.loads(text)
        version = metadata["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelError(f"{path} has damaged metadata: {error}") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise ModelError(
            f"{path} has format version {version}, and this uast_ros reads up to version "
            f"{FORMAT_VERSION}: upgrade it"
        )
    return dict(metadata)
