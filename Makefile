# Each target sets up what it needs, in .venv and build/.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

NATIVE := pyproject.toml CMakeLists.txt $(shell find cmake cpp/include cpp/library cpp/bindings cpp/c_api -type f)
C_FAMILY := $(shell find cpp bench examples -name '*.[ch]' -o -name '*.[ch]pp' | grep -v ^cpp/tests/released/)
CMAKE := cmake -S . -G Ninja -DGLB_FAST_WERROR=ON
SANITIZED := -Og -g1 -fno-sanitize-recover=all -fsanitize=
SANITIZED_CMAKE := $(CMAKE) -DCMAKE_BUILD_TYPE=None -DGLB_FAST_AVX2=OFF
learner_tests = $(patsubst %,tests/learners/test_%.py,$(1))

.PHONY: demo test test-oldest lint docs bench cpp-test sanitize fuzz

demo: .venv/demo.ready
	$(BIN)/python examples/shop.py
	$(BIN)/python examples/demo.py
	$(BIN)/python examples/launch.py

# Everything on the best build of the extension, and the tests of its arithmetic again on the baseline build.
test: .venv/test.ready
	$(BIN)/pytest
	GLB_FAST_ISA=baseline $(BIN)/pytest -q $(call learner_tests,recorded worked_values numerics pruning decisions snapshots contract_state)

# What passes arrays in and out, on the oldest NumPy and SciPy that pyproject.toml allows, with a pandas of their age.
# They exist for Python 3.11 alone.
test-oldest: .venv/test.ready .venv/oldest.ready
	PYTHONPATH=$(CURDIR)/.venv/oldest $(BIN)/python -c 'import numpy; print("NumPy", numpy.__version__)'
	PYTHONPATH=$(CURDIR)/.venv/oldest $(BIN)/pytest -q $(call learner_tests,conversion contract_input frames records_input worked_values build)

lint: .venv/test.ready .venv/lint.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(C_FAMILY)

docs: .venv/docs.ready
	$(BIN)/mkdocs build --strict

bench: .venv/bench.ready
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m bench.speed.rounds

# These three need the system's Eigen (Debian: libeigen3-dev). Fuzzing also needs Clang and its runtime.
cpp-test: .venv/cmake.ready
	$(CMAKE) -B build/cpp && cmake --build build/cpp && ctest --test-dir build/cpp --output-on-failure

sanitize: .venv/cmake.ready
	CFLAGS="$(SANITIZED)address,undefined" CXXFLAGS="$(SANITIZED)address,undefined" $(SANITIZED_CMAKE) -B build/asan
	cmake --build build/asan -t core_test c_api_test c_api_records_test c_api_offers_test && ctest --test-dir build/asan -R 'core|c_api' --output-on-failure
	CFLAGS="$(SANITIZED)thread" CXXFLAGS="$(SANITIZED)thread" $(SANITIZED_CMAKE) -B build/tsan
	cmake --build build/tsan -t concurrent_test threads_test serve_example c_api_offers_test
	ctest --test-dir build/tsan -R 'concurrent|threads|serve|offers' --output-on-failure

FUZZ_SECONDS ?= 600
fuzz: .venv/cmake.ready
	CC=clang CXX=clang++ CXXFLAGS="$(SANITIZED)address,undefined" $(SANITIZED_CMAKE) -B build/fuzz -DGLB_FAST_FUZZ=ON
	cmake --build build/fuzz -t fuzz_snapshot
	mkdir -p build/fuzz/corpus && cp -r tests/snapshots/v* build/fuzz/corpus
	cd build/fuzz && cpp/tests/fuzz_snapshot -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=4100 corpus

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip

# An editable install: Python changes are live, and a C++ change compiles again only the files that include it.
.venv/native.ready: $(NATIVE) | .venv/build.ready
	$(BIN)/pip install --editable . --no-build-isolation -Cbuild-dir=build/wheel $(BUILD_OPTIONS)
	touch $@

# With glb-fast already in place, pip adds only the packages of its extra.
.venv/test.ready .venv/bench.ready: .venv/%.ready: pyproject.toml | .venv/native.ready
	$(BIN)/pip install --quiet "glb-fast[$*]"
	touch $@

.venv/oldest.ready: pyproject.toml | $(BIN)/python
	rm -rf .venv/oldest
	$(BIN)/pip install --quiet --no-deps --only-binary :all: --target .venv/oldest \
		$$(grep -oE '(numpy|scipy)>=[0-9.]+' pyproject.toml | sed 's/>=/==/; s/$$/.*/') 'pandas==2.0.*' pytz
	touch $@

.venv/demo.ready: pyproject.toml | .venv/native.ready
	$(BIN)/pip install --quiet "glb-fast[cli]" scikit-learn
	touch $@

.venv/lint.ready .venv/docs.ready .venv/cmake.ready .venv/build.ready: .venv/%.ready: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --group $*
	touch $@
