PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/python -m pytest --numprocesses auto --dist worksteal
# Accelerators and whole schemes take longest, so they start first and no core idles at the end.
LONGEST = $(wildcard specs/accelerator/*.toml specs/signature/*.toml specs/kem/*.toml)
SPECS = $(LONGEST) $(filter-out $(LONGEST),$(wildcard specs/*/*.toml))
COMMITTED = ring-mlkem ublock-128-128 keccak mlkem-sample-ntt
PEER ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kernwright/pqcrypto-mlkem

all: $(VENV)/installed
	$(BIN)/kernwright generate $(SPECS) --out build
	$(BIN)/kernwright check $(addprefix build/,$(basename $(notdir $(SPECS)))) --level quick

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[hardware]'
	touch $@

# Adds what only tests and linters need.
$(VENV)/ready: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

test: $(VENV)/ready
	$(PYTEST) -m "not sweep and not shipped_proof and not synthesis"

prove: $(VENV)/ready
	$(PYTEST) -m shipped_proof

synthesis: $(VENV)/ready
	$(PYTEST) -m synthesis

test-all: $(VENV)/ready
	$(PYTEST)

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the committed bundles. A test fails when they are stale.
generated: $(VENV)/ready
	$(BIN)/kernwright generate $(COMMITTED) --out generated --force

bench: $(VENV)/ready $(PEER)/libpeer.so
	$(BIN)/kernwright bench ring-mlkem --peer $(PEER)/peer.toml
	$(BIN)/python benchmarks/butterflies.py
	$(BIN)/python benchmarks/matmul.py

# The peer is built outside the checkout. It needs cargo, a C compiler and an x86-64 host.
$(PEER)/libpeer.so: $(wildcard benchmarks/pqcrypto-mlkem/*.toml)
	mkdir -p $(PEER)
	cp -R benchmarks/pqcrypto-mlkem/. $(PEER)
	cd $(PEER) && cargo build --quiet --release --target-dir target
	$(CC) -shared -Wl,-Bsymbolic,-z,noexecstack -o $@ \
	    $$(grep -o 'PQCLEAN_[A-Za-z0-9_]*' $(PEER)/peer.toml | sed 's/^/-Wl,-u,/') $(PEER)/target/release/libmlkem_peer.a

.PHONY: all test prove synthesis test-all lint generated bench
