"""The Multi-cell LSTM tagger (Jia & Zhang, 2020), which uses no BERT."""

MODEL_TYPE = "jaxshift-multicell"
