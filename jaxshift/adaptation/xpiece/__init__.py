"""X-Piece (Ma et al., 2022): re-cuts the source's entity words, so that subwords carry the target's types."""
