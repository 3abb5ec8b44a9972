PYTHON ?= python3
UV := .tools/bin/uv
SYNC := $(UV) sync --locked --inexact --quiet --python $(PYTHON)
export ORT_DISABLE_TELEMETRY := 1

.PHONY: starter demo setup test lint messages requirements portability system-test

demo: $(UV)
	$(SYNC) --no-dev --extra demo
	@.venv/bin/pondcast demo $(ARGS)

setup: $(UV)
	$(SYNC) --all-extras

test: setup
	@.ci/system-packages
	.venv/bin/pytest --numprocesses=3 --dist=loadfile $(ARGS)

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

messages: setup
	.venv/bin/python -m gateway.locale.refresh

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv==0.14.0

requirements: $(UV)
	$(UV) export --locked --quiet --no-dev --no-emit-project --no-header --no-annotate -o deploy/requirements.txt

OPEN_DATA ?= ../shared/data/open
starter: setup
	.venv/bin/python -m trainer.default.starter $(OPEN_DATA)

portability: setup
	@.ci/system-packages
	.venv/bin/pytest tests/deploy/portability.py --capture=no --verbose $(ARGS)

STEPS ?= steps
system-test: setup
	@.ci/system-packages qemu-system-x86_64:qemu-system-x86 qemu-img:qemu-utils mmdebstrap:mmdebstrap apt-ftparchive:apt-utils mkfs.ext4:e2fsprogs socat:socat
	.venv/bin/pytest tests/system/$(STEPS).py --capture=no --verbose --durations=0 --tb=short $(ARGS)
