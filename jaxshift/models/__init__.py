"""A Flax NNX BERT that loads Hugging Face checkpoints, and the taggers and sentence encoder built on it."""

from typing import TYPE_CHECKING

from jaxshift import lazy

if TYPE_CHECKING:
    from jaxshift.models.bert import Bert
    from jaxshift.models.config import BertConfig
    from jaxshift.models.encoder import SentenceEncoder
    from jaxshift.models.losses import masked_mean, tagging_loss
    from jaxshift.models.token_classifier import TokenClassifier
    from jaxshift.models.weights import load_bert

__all__ = ["Bert", "BertConfig", "SentenceEncoder", "TokenClassifier", "load_bert", "masked_mean", "tagging_loss"]

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MODEL = "google-bert/bert-base-cased"

# Flax takes seconds to import, and a run whose embeddings are cached never needs it.
__getattr__, __dir__ = lazy.exports(
    __name__,
    {"Bert": "bert", "BertConfig": "config", "SentenceEncoder": "encoder", "load_bert": "weights"}
    | {"TokenClassifier": "token_classifier", "masked_mean": "losses", "tagging_loss": "losses"},
)
