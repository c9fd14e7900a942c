# `make build` leaves firesteel installed in .venv. Every other target shares that one optimised build.
PYTHON ?= python3
export CARGO_TARGET_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/firesteel/target
export PYO3_BUILD_EXTENSION_MODULE := 1
export PYO3_NO_PYTHON := 1
export PATH := $(CURDIR)/.venv/bin:$(PATH)

BIN := .venv/bin
EMULATED := tests/gpu/with-emulated-cuda
DEVICE ?= cuda
SHIP_LIBRARY := $(BIN)/python bridge/packaging/backend.py
CASES := $(BIN)/python tests/conformance/check.py

.PHONY: build demo test lint test-rust test-python conformance test-cluster test-install gpu-check wheel

build: $(BIN)/firesteel
	cargo build --release --workspace --locked
	install $(CARGO_TARGET_DIR)/release/lib_native.so bridge/python/firesteel/_native.abi3.so
	$(SHIP_LIBRARY)

# An editable install by hand, because maturin's would compile the workspace again with flags of its own.
$(BIN)/firesteel: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --group dev
	echo $(CURDIR)/bridge/python > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/firesteel.pth"
	printf '#!%s\nimport firesteel.__main__\n' $(CURDIR)/$(BIN)/python > $@
	chmod +x $@

demo: build
	$(BIN)/firesteel run examples/orders.py

test: lint test-rust test-python conformance

lint: $(BIN)/firesteel
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets --locked -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

test-rust: build
	$(EMULATED) cargo test --release --workspace --locked

test-python: build
	$(EMULATED) $(BIN)/pytest

conformance: build
	$(CASES) tests/conformance
	$(CASES) tests/conformance --conf spark.native.enabled=false
	$(CASES) tests/conformance/udfs/scalar tests/conformance/udfs/batch --compiled 0.985
	$(BIN)/python tests/conformance/doctests.py
	tests/scripts/check

# Needs a JDK, 17 or later.
test-cluster: build
	$(BIN)/pytest -m cluster

# Needs uv. Builds the package three times.
test-install: wheel
	tests/install/check dist/*.whl
	tests/install/check dist/*.tar.gz "pyspark[connect]"
	tests/install/check git+file://$(CURDIR) "pyspark[connect]"

# For a machine with a GPU. Without Rust, it tests whichever firesteel `python` has installed.
gpu-check: $(if $(shell command -v cargo),build)
	python -m firesteel devices
	$(if $(shell command -v cargo),cargo test --release --workspace --locked --test properties)
	python -m pytest tests/test_gpu.py
	python tests/conformance/check.py tests/conformance/nested --conf spark.firesteel.device=$(DEVICE) --on-gpu 0.5
	for device in cpu $(DEVICE); do \
	  python benches/compare.py -k 'native/|udf/(add_one|root|four)' --engines firesteel --scale 5 \
	    --conf spark.firesteel.device=$$device || exit; \
	done

wheel: $(BIN)/firesteel
	rm -rf dist
	$(SHIP_LIBRARY)
	$(BIN)/maturin sdist --out dist
	$(BIN)/maturin build --release --locked --out dist
