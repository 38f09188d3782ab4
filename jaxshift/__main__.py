"""Runs the command line as `python -m jaxshift`."""

from jaxshift.cli.main import run

if __name__ == "__main__":
    run()
