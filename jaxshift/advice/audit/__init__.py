"""A true F1 from a few labelled sentences."""
