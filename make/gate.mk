LINTERS := $(VENV)/workflow-linters

.PHONY: gate test-install lint-workflows

gate: test-install lint-workflows

# The hooks and the action install this package with pip, so these tests need a package index.
test-install: $(VENV)/.installed-dev
	$(BIN)/pytest tests/integrations/check_installation.py

$(LINTERS)/bin/actionlint:
	@command -v micromamba >/dev/null || { echo "lint-workflows needs micromamba, to get actionlint, shellcheck and zizmor from conda-forge. Install it, or run only 'make test-install'." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $(LINTERS)) --channel conda-forge actionlint shellcheck zizmor

lint-workflows: $(LINTERS)/bin/actionlint
	$(LINTERS)/bin/actionlint -shellcheck $(abspath $(LINTERS))/bin/shellcheck .github/workflows/*.yml
	$(LINTERS)/bin/zizmor --offline --quiet --strict-collection action.yml .github/workflows
