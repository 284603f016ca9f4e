PYTHON ?= python3
OUT ?= demo-output
FLAGS ?=
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint notebooks export docs bench

demo: .venv/.package
	"$(BIN)/python" -m choicelit demo --out "$(OUT)"

# FLAGS=slow adds the slow tests and cells, and installs the peers that some compare with.
SLOW := $(filter slow,$(FLAGS))
test: lint $(if $(SLOW),.venv/.bench)
	OMP_NUM_THREADS=1 "$(BIN)/pytest" -n auto --dist worksteal $(if $(SLOW),,-m "not slow")
	$(MAKE) notebooks

lint: .venv/.dev
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

# numba's cache for notebook cells goes stale, so each run gets a new cache folder, with a link to the downloads.
DOWNLOADS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/choicelit
notebooks: .venv/.dev
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	if [ -d "$(DOWNLOADS)" ]; then ln -s "$(DOWNLOADS)" "$$cache/choicelit"; fi && \
	XDG_CACHE_HOME="$$cache" MPLBACKEND=Agg OMP_NUM_THREADS=1 "$(BIN)/nbdev_test" --timing --flags "$(FLAGS)"

export: .venv/.dev
	"$(BIN)/ruff" format
	"$(BIN)/nbdev_export"
	"$(BIN)/nbdev_clean"

# Without Quarto, nbdev would try to install it with sudo.
docs: .venv/.dev
	@command -v quarto >/dev/null || { echo "make docs needs Quarto on the PATH: https://quarto.org"; exit 1; }
	rm -rf _proc
	"$(BIN)/nbdev_docs"
	"$(BIN)/python" .ci/check_links.py _docs

bench: .venv/.bench
	"$(BIN)/python" -m benchmarks $(ONLY)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "choicelit needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[$*]"
	touch $@ .venv/.package
