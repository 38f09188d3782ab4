"""From a model argument to a tagger."""

from jaxshift.files import PathLike
from jaxshift.models import devices
from jaxshift.models.config import UnsupportedModelError
from jaxshift.models.hub import model_files
from jaxshift.models.multicell import MODEL_TYPE
from jaxshift.models.pretrained import Pretrained
from jaxshift.models.tagger import Tagger


def load_tagger(model: PathLike, *, max_length: int | None, dtype: str) -> Tagger:
    """Returns the tagger in a folder or on the hub."""
    devices.compute_dtype(dtype)
    files = model_files(model)
    if files.read_json("config.json").get("model_type") == MODEL_TYPE:
        from jaxshift.models.multicell.tagger import MultiCellTagger

        return MultiCellTagger.load(files)
    try:
        with devices.explaining_out_of_memory("Use a smaller model, or free the device."):
            return Pretrained(files).tagger(dtype=dtype, max_length=max_length)
    except UnsupportedModelError as error:
        raise UnsupportedModelError(
            f"{error} To score it, tag the gold file's tokens in its own library, save them with a token and a tag on "
            "each line, and run `jaxshift evaluate --target=GOLD --predictions=TAGGED`."
        ) from error
