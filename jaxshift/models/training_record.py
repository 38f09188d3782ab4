"""How a tagger was trained. It is `train`'s result, and is saved with the model as training.json."""

import dataclasses
import json
import logging
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from jaxshift.models.hub import ModelFiles

FILENAME = "training.json"
_VERSION = 1
_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    """A finished run, in figures.

    Attributes:
        model_dir: Where the tagger was saved, if it was.
        model: The encoder or tagger that it started from, if any.
        types: The entity types that it knows.
        steps: Optimizer steps, over all stages.
        resumed_from_step: Where this call took the run up; 0 if it was fresh.
        final_loss: The last step's loss.
        tokens_per_second: Subwords, special ones included, without padding, compilation, scoring or saving.
        dev: With a dev set, the kept weights' `f1` and `step`, and whether the run `stopped_early`.
        data: Each corpus's name, size and SHA-256, by role.
        settings: The options that shaped the result.
        hardware: The `device`, `num_devices`, `num_processes` and `dtype`.
        adaptation: What each adaptation method measured, by name.
        warnings: What to beware of.
        notes: What was assumed or left out in reading the corpora. They are not saved with the model.
    """

    model_dir: str | None = None
    model: str | None
    types: list[str]
    steps: int
    resumed_from_step: int = 0
    final_loss: float
    tokens_per_second: float
    dev: dict[str, Any] | None = None
    data: dict[str, dict[str, Any]]
    settings: dict[str, Any]
    hardware: dict[str, Any]
    adaptation: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    warnings: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def to_file(self) -> bytes:
        """Returns training.json, which travels with the model and so does not say where that lay."""
        return json.dumps({"version": _VERSION} | self.to_dict() | {"model_dir": None, "notes": []}, indent=2).encode()

    @classmethod
    def read(cls, files: "ModelFiles") -> Self | None:
        """Returns a model's record, if jaxshift trained it."""
        stored = files.read_json(FILENAME) if "jaxshift_version" in files.read_json("config.json") else {}
        if not stored:
            return None
        if stored.get("version") != _VERSION:
            _logger.warning("%s: its %s is not one that this release knows, and was not read.", files.name, FILENAME)
            return None
        known = {field.name: stored[field.name] for field in dataclasses.fields(cls) if field.name in stored}
        try:
            return dataclasses.replace(cls(**known), model_dir=files.name if files.is_folder else None)
        except TypeError as error:
            _logger.warning("%s: its %s is damaged (%s), and was not read.", files.name, FILENAME, error)
            return None
