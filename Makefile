# Each target sets up what it needs, in the virtual environment VENV.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO_DIR := work_dirs/demo/$(shell date +%Y%m%d_%H%M%S)

.PHONY: browsers demo docs test test-gpu install

demo: install
	$(BIN)/mim train mmpu configs/quickstart/quickstart_pu.py --work-dir $(DEMO_DIR)

test: install browsers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@# One thread per worker: several thread pools on the same cores would wait for each other.
	CUDA_VISIBLE_DEVICES= OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -m 'not cuda' --numprocesses=auto --maxprocesses=8 --dist=worksteal
	@# Only these tests may see a GPU: the others expect the CPU's exact results and several CPU ranks.
	$(BIN)/pytest -m cuda tests/models

test-gpu: install
	$(BIN)/python benchmarks/gpu_check.py

# The review page's tests need Chromium with its driver, and Firefox. They fail if one is missing.
browsers: install
	$(BIN)/python tests/audit/page/browsers.py

docs: install
	$(BIN)/python -c 'import mkdocstrings_handlers.python, zensical' 2>/dev/null || $(BIN)/pip install -e '.[docs]'
	$(BIN)/python docs/build_site.py

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -e '.[dev]'
	@# OpenCV's usual build needs the system's libGL, which servers lack. The headless build does not.
	$(BIN)/python -c 'import cv2' 2>/dev/null || $(BIN)/pip install --force-reinstall --no-deps opencv-python-headless
	touch $@
