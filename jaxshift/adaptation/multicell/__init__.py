"""Training a Multi-cell LSTM on the source's labels and the target's text (Jia & Zhang, 2020)."""
