# `sam build` runs this in a copy of the folder, but names the original Makefile.
ROOT := $(shell cd "$$(dirname "$(MAKEFILE_LIST)")/../.." && pwd)
UV := "$(ROOT)/.venv/bin/uv"
TARGET = "$(ARTIFACTS_DIR)/python"

# To run the layer on this machine instead of Lambda, set LAYER_PYTHON to an interpreter.
ifdef LAYER_PYTHON
WHEELS := --python "$(LAYER_PYTHON)"
else
WHEELS := --python "$(ROOT)/.venv/bin/python" --python-version 3.13 --python-platform x86_64-manylinux_2_34
endif

# /opt is read-only on Lambda, so without shipped bytecode every cold start compiles every module.
# Zip files do not keep exact times, hence unchecked-hash.
build-CoreLayer:
	@test -x $(UV) || $(MAKE) -C "$(ROOT)" setup
	@$(UV) pip install --quiet $(WHEELS) --only-binary :all: --link-mode copy --target $(TARGET) -r "$(ROOT)/requirements/layer.txt"
	@cp -R proofscan $(TARGET)
	@cd $(TARGET) && rm -rf bin .lock proofscan/__main__.py proofscan/cli proofscan/local
	@find $(TARGET) -name __pycache__ -prune -exec rm -rf {} +
	@if python=$$(PYENV_VERSION=3.13 $(UV) python find --no-project "$(or $(LAYER_PYTHON),3.13)"); then \
		"$$python" -m compileall -q -j 0 --invalidation-mode unchecked-hash -s "$(ARTIFACTS_DIR)" -p /opt $(TARGET); \
	else \
		echo "warning: no Python 3.13 here, so the layer has no bytecode and will start slowly" >&2; \
	fi
