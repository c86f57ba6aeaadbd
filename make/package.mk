.PHONY: test-package

# Installs the package with pip, from a wheel and from a Git URL, so it needs a package index.
test-package: $(VENV)/.installed-dev
	$(BIN)/pytest tests/integrations/check_package.py
