PYTHON ?= python3
VENV ?= .venv
# Dependency groups need pip 25.1.
INSTALL = $(VENV)/bin/python -m pip install --quiet --constraint constraints.txt
# Many tests start a process, and each would otherwise compile our source again.
PYTEST = PYTHONDONTWRITEBYTECODE= $(VENV)/bin/python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

.PHONY: demo test published-test tools-test quick-test h100-test lint docs peers benchmarks gpu-benchmarks gpu-bundle constraints clean

demo: $(VENV)/.installed
	$(VENV)/bin/jaxshift demo --report_dir=build/demo

test: $(VENV)/.group-test
	$(PYTEST) -m "not published and not tools and not h100"

# Against full-sized models from the hub, and the public corpora.
published-test: $(VENV)/.group-test
	$(PYTEST) -m published

# Against the real Label Studio, which needs other libraries than ours, and ONNX Runtime.
tools-test: $(VENV)/.group-tools .venv-label-studio/.installed
	$(PYTEST) tests/tools

.venv-label-studio/.installed:
	$(PYTHON) -m venv .venv-label-studio
	.venv-label-studio/bin/python -m pip install --quiet label-studio==1.23.2
	@touch $@

# Needs no PyTorch, model hub or public corpora.
quick-test: $(VENV)/.group-quick
	$(PYTEST) -m "not slow and not h100"

# Compiles for an H100, which needs no GPU. JAX's CUDA plugin gets an environment of its own, and XLA its defaults.
h100-test:
	$(MAKE) VENV=.venv-h100 .venv-h100/.group-h100
	JAX_PLATFORMS=cpu XLA_FLAGS= .venv-h100/bin/python -m pytest --numprocesses=2 -m h100 tests/studies/test_h100.py

lint: $(VENV)/.group-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Writes the API reference to build/docs, and fails on a broken reference.
docs: $(VENV)/.group-docs
	$(VENV)/bin/python -m docs.api_reference

# Both need JAXSHIFT_DATA, and go on where they were cut off. FLAGS go to the program.
benchmarks: $(VENV)/.installed peers
	$(VENV)/bin/python -m experiments.benchmarks.run $(FLAGS)

gpu-benchmarks: $(VENV)/.group-test peers
	$(INSTALL) --editable ".[cuda13]"
	$(VENV)/bin/python -m experiments.benchmarks.run --accelerator $(FLAGS)

# One file that runs the GPU's benchmarks on a host with no network. It needs JAXSHIFT_DATA too.
gpu-bundle: $(VENV)/.installed
	$(VENV)/bin/python -m experiments.benchmarks.bundle $(FLAGS)

# The tools that the benchmarks run beside, which need older libraries than ours.
peers: .venv-peers/.installed

.venv-peers/.installed: experiments/benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	@touch $@

# Moves the versions that these environments install to the newest that pyproject.toml allows. Needs uv.
constraints:
	uv pip compile pyproject.toml --group=tools --group=h100 --group=lint --group=docs --universal --python-version=3.11 --upgrade \
		--no-annotate --no-header --quiet | grep -v -E '^(cuda-|nvidia-|triton)' > constraints.txt

clean:
	rm -rf build dist .venv .venv-*

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "jaxshift needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.group-%: $(VENV)/.installed
	$(INSTALL) --group $*
	@touch $@
