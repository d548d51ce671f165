PYTHON ?= python3
BIN := .venv/bin
STRUCTDAMAGE := $(BIN)/structdamage

# make release ORG=my-org [SOURCES="metu cracksc"] [TAG=v1] [TRAIN="--max-steps 100"]
RAW := raw
OUT := structdamage
RUNS := runs
PUSH := $(if $(TAG),--tag $(TAG))
RELEASE_SETUP := .venv/.with-train
CAN_TRAIN := $(BIN)/python $(dir $(lastword $(MAKEFILE_LIST)))scripts/can_train.py

.PHONY: demo test release

demo: .venv/.with-base
	$(STRUCTDAMAGE) demo

test: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

ifeq ($(filter release,$(MAKECMDGOALS))$(ORG),release)
$(error Name the Hub organisation: make release ORG=my-org)
endif

release: $(RELEASE_SETUP)
	$(STRUCTDAMAGE) download $(SOURCES) --raw "$(RAW)" --for-release
	$(STRUCTDAMAGE) build --raw "$(RAW)" --out "$(OUT)"
	$(STRUCTDAMAGE) audit "$(OUT)"
	$(STRUCTDAMAGE) push "$(OUT)" $(ORG)/structdamage $(PUSH)
	$(call baseline,surface,classify --target surface)
	$(call baseline,damaged,classify --target damaged)
	$(call baseline,cracks,segment --classes crack)
	$(call baseline,boxes,detect)

# can_train.py prints "yes", or says on standard error why the data cannot teach this baseline.
define baseline
	answer=$$($(CAN_TRAIN) $(2) "$(OUT)" --use redistribute) && if [ "$$answer" = yes ]; then \
		$(STRUCTDAMAGE) train $(2) "$(OUT)" --use redistribute --out "$(RUNS)/$(1)" $(TRAIN) && \
		$(STRUCTDAMAGE) push "$(RUNS)/$(1)" $(ORG)/structdamage-$(1) $(PUSH); \
	else echo "Skipped the baseline structdamage-$(1)."; fi
endef

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".$(if $(filter-out base,$*),[$*])"
	touch $@
