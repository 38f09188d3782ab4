"""Scores predicted entities against gold ones. Needs no JAX."""
