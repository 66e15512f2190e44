# Each target sets up what it needs. The machine must have Python 3.11 or later and a C compiler.

PYTHON ?= python3
VENV ?= .venv
BENCH_VENV ?= .venv-bench
# Arguments for samples/demo.py, for pytest, for the benchmarks, and for the campaign.
DEMO ?=
TESTS ?=
BENCH ?=
FUZZ ?=

.PHONY: demo test fuzz lint bench bench-gpu

demo: $(VENV)/.has-mdhcc
	@$(VENV)/bin/python samples/demo.py --cc '$(CC)' $(DEMO)

test: $(VENV)/.has-test
	$(VENV)/bin/pytest --numprocesses=auto --dist=worksteal $(TESTS)

fuzz: $(VENV)/.has-test $(VENV)/.has-fuzz
ifdef FUZZ
	$(VENV)/bin/python -m tests.fuzz $(FUZZ)
else
	$(VENV)/bin/python -m tests.fuzz_parsers
	$(VENV)/bin/python -m tests.fuzz --csmith auto --count 1150
	$(VENV)/bin/python -m tests.fuzz --csmith marked --count 300
	$(VENV)/bin/python -m tests.fuzz --count 10000
endif

lint: $(VENV)/.has-lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

bench: $(BENCH_VENV)/.has-bench
ifdef BENCH
	$(BENCH_VENV)/bin/python -m benchmarks $(BENCH)
else
	@status=0; for name in dense shapes loops factorisations polybench pipelines sparse programs notation contractions calls ranks scale spellings small compile; do \
	    echo "== $$name"; $(BENCH_VENV)/bin/python -m benchmarks $$name || status=1; \
	done; exit $$status
endif

# This one installs nothing, so that it runs offline: PYTHON must have PyTorch, and mdhcc must be beside it or on the PATH.
bench-gpu:
	$(PYTHON) -m benchmarks gpu $(BENCH)

$(VENV)/bin/pip $(BENCH_VENV)/bin/pip:
	$(PYTHON) -m venv $(@:/bin/pip=)

$(VENV)/.has-mdhcc: setup.cfg | $(VENV)/bin/pip
	$(call install,.)

$(VENV)/.has-%: setup.cfg | $(VENV)/bin/pip
	$(call install,.[$*])

$(BENCH_VENV)/.has-bench: setup.cfg | $(BENCH_VENV)/bin/pip
	$(call install,.[bench])

# An editable install gets no bytecode, and under PYTHONDONTWRITEBYTECODE each run would compile the package again.
install = $(@D)/bin/pip install --quiet --disable-pip-version-check --editable '$1' \
    && $(@D)/bin/python -m compileall -q mdhcc frontend polyhedral backends runtime && touch $@

# Two runs of pip must not share an environment.
.NOTPARALLEL:
