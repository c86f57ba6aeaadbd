PYTHON ?= python3.15
VENV ?= .venv
BIN := $(VENV)/bin

.DEFAULT_GOAL := test
.PHONY: test lint docs demo

$(VENV)/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

test: lint
	$(BIN)/pytest -n auto

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python -m scripts.rule_reference

demo: SAMPLE := sample_harnesses/generated-typescript
demo: $(VENV)/.installed
	@printf '\n== 1 of 3: a harness that satisfies its controls. This audit should pass.\n\n'
	cd $(SAMPLE)/clean && "$(abspath $(BIN))/harness-audit" scan . --state state
	@printf '\n== 2 of 3: the same harness with five violations. This audit should fail.\n\n'
	cd $(SAMPLE)/faulty && "$(abspath $(BIN))/harness-audit" scan . --state state; test $$? -eq 1
	@printf '\n== 3 of 3: what the faulty harness contacts by default (the start of `harness-audit hosts`).\n\n'
	@cd $(SAMPLE)/faulty && "$(abspath $(BIN))/harness-audit" hosts . | sed '/^By default/,$$d'
	@printf '== As expected, the clean harness passed and the faulty one failed.\n'
	@printf 'Audit your own with: $(BIN)/harness-audit scan --isolated PATH\n'

include $(wildcard make/*.mk)
