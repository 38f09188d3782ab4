"""Predictors that another library runs: functions, spaCy pipelines, and models of transformers."""
