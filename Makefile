ACCEL ?= $(or $(shell cat .venv/accel 2>/dev/null),cpu)
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --constraint .venv/pins.txt --no-compile
# Only the modules in use are compiled, on their first import, so that must be allowed.
# The set-up imports those that every answer needs.
unexport PYTHONDONTWRITEBYTECODE
DEMO := --run runs/demo
NEWER := .venv/transformers5
PACKAGES := import sysconfig; print(sysconfig.get_path('purelib'))
PYTEST := -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 8
# The tests that meet what transformers 5 and huggingface_hub 2 have changed.
NEWER_TESTS := tests/hosts tests/text tests/storage/test_hub.py tests/eval/test_harness.py \
	--ignore tests/hosts/test_kernel.py --ignore tests/hosts/llamacpp/test_host.py

# It builds for minutes, so its wheel is kept. That holds the libraries for text, for this CPU.
LLAMA_PIN := $(shell grep ^llama_cpp_python== pins.txt)
LLAMA := build/$(subst ==,-,$(LLAMA_PIN))
LLAMA_FLAGS := -DLLAVA_BUILD=OFF -DCMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/.ci/only-llama.cmake

# CUDA 12 and 13 wheels overwrite each other, so torch must be built for the same one as JAX.
# The pinned torch on PyPI is the CUDA 13 build on Linux, so the cuda12 extra chooses an older one.
TORCH_INDEX := https://download.pytorch.org/whl
TORCH_cpu := $(PIP) -q --no-index --no-deps torch 2>/dev/null \
	|| $(PIP) --no-deps --index-url $(TORCH_INDEX)/cpu torch || $(PIP) torch
TORCH_cuda12 := grep -v ^torch== pins.txt > .venv/pins.txt
TORCH_cuda13 := $(PIP) torch
EXTRAS := dev$(if $(filter cuda%,$(ACCEL)),$(strip ,$(ACCEL)))

.PHONY: setup packages run test test-transformers5 lint wheel pretrained pretrained-1.7b

setup: .venv/ready-$(ACCEL)

.venv/ready-%: pyproject.toml pins.txt
	$(if $(TORCH_$*),,$(error ACCEL must be cpu, cuda12 or cuda13))
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(if $(filter-out $@,$(wildcard .venv/ready-*)),--clear) .venv
	cp pins.txt .venv/pins.txt
	$(MAKE) --jobs 2 ACCEL=$* packages $(LLAMA)/built
	$(PIP) $(LLAMA)/*.whl
	$(BIN)/python -c 'import vsa_jax.__main__, vsa_jax.lm, transformers.models.auto.tokenization_auto'
	echo $* > .venv/accel
	touch $@

packages:
	$(TORCH_$(ACCEL))
	$(PIP) --editable '.[$(EXTRAS)]'

$(LLAMA)/built:
	MAKEFLAGS= CMAKE_ARGS="$(LLAMA_FLAGS) $$CMAKE_ARGS" \
		$(BIN)/python -m pip wheel --no-deps --no-cache-dir --wheel-dir $(LLAMA) $(LLAMA_PIN)
	touch $@

# A second environment, which borrows all that it can from the first.
$(NEWER)/ready: pins-transformers5.txt .venv/ready-$(ACCEL)
	$(BIN)/python -m venv --clear --without-pip $(NEWER)
	echo "import site; site.addsitedir('$$($(BIN)/python -c "$(PACKAGES)")')" \
		> "$$($(NEWER)/bin/python -c "$(PACKAGES)")/borrowed.pth"
	$(NEWER)/bin/python -m pip install --quiet --no-compile --requirement $<
	touch $@

run: setup
	$(BIN)/python -m extract.dump $(DEMO) --model HuggingFaceTB/SmolLM2-135M-Instruct \
		--recipe chat --layers 16 --train-size 12000 --validation-size 300 --test-size 300
	$(BIN)/python -m train.encoder $(DEMO) --members 2 --steps 40
	$(BIN)/python -m eval.benchmark $(DEMO) --data paper --limit 200 --max-new-tokens 32

test: setup
	$(BIN)/python $(PYTEST)

test-transformers5: $(NEWER)/ready
	$(NEWER)/bin/python $(PYTEST) -m 'not port' $(NEWER_TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel: setup
	$(BIN)/python -m tests.wheel --find-links $(LLAMA)

pretrained: setup
	$(BIN)/python -m extract.dump --run runs/reason --recipe reason --train-size 80000
	$(BIN)/python -m train.encoder --run runs/reason --epochs 10
	$(BIN)/python -m train.skills --run runs/reason --dtype int8 --rounds 4 --epochs 9 --replies 2
	$(BIN)/python -m train.skills --run runs/reason --dtype int8 --rounds 2 --epochs 3 --seed 1 \
		--start-from runs/reason --replies 4 --out runs/more
	$(BIN)/python -m vsa_jax export --run runs/more --out vsa_jax/packaged/pretrained --overwrite

pretrained-1.7b: setup
	$(BIN)/python -m vsa_jax adapt --model HuggingFaceTB/SmolLM2-1.7B-Instruct --dtype int8 \
		--out vsa_jax/packaged/pretrained-1.7b --overwrite
