# make demo, make test. With ROS 2 sourced, the environment is built on it; otherwise on the ROS wheels.
PYTHON ?= python3
# More extras, for example: make test EXTRAS=train
EXTRAS ?=
INPUT ?=
VENV ?= .venv
BIN := $(VENV)/bin
STAMP := $(VENV)/installed-$(ROS_DISTRO)-$(EXTRAS)

ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
PINS := -c constraints.txt coverage packaging setuptools
WORKSPACE := $(BIN)/python -m colcon --log-base $(VENV)/log build --paths . --build-base $(VENV)/build \
	--install-base $(VENV)/install && . $(VENV)/install/setup.sh &&
else
BASE := standalone,
endif

.PHONY: setup demo test reference

setup: $(STAMP)

# Ubuntu 22.04's pip would build with the system's setuptools, which installs no command.
# An ONNX Runtime that is already there, such as JetPack's, is kept.
$(STAMP): setup.py constraints.txt
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=23.1"
	runtime=cpu,; case ",$(EXTRAS)," in *,gpu,*) runtime=;; esac; \
	$(BIN)/python -c "import onnxruntime" 2>/dev/null && runtime=; \
	$(BIN)/python -m pip install --quiet $(PINS) -e ".[$(BASE)$${runtime}test$(EXTRAS:%=,%)]"
	touch $@

demo: setup
	$(BIN)/road-depth demo $(INPUT)

# Types are checked against current NumPy and OpenCV, which a ROS install does not have.
test: setup
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/lint-imports
ifndef ROS_DISTRO
	$(BIN)/python -m mypy
endif
	$(WORKSPACE) $(BIN)/python -m pytest

reference: setup
	$(BIN)/python -c "from ros_road_depth.tools.reference import *; print(end=parameter_file())" > config/params.yaml
	$(BIN)/python -c "from ros_road_depth.tools.reference import *; print(end=parameter_page())" > docs/parameters.md
