.PHONY: bench

BENCH := .venv-bench

# Semgrep pins versions of click and jsonschema that conflict with ours, so it has an environment of its own.
$(BENCH)/.installed:
	$(PYTHON) -m venv $(BENCH)
	$(BENCH)/bin/pip install --quiet kingfisher-bin==2.14.0
	$(PYTHON) -m venv $(BENCH)/semgrep
	$(BENCH)/semgrep/bin/pip install --quiet semgrep
	touch $@

# A regular install with its bytecode, as users have it. TREES lists directories to time beside the peers.
bench: $(BENCH)/.installed
	$(BENCH)/bin/pip install --quiet .
	PATH="$(abspath $(BENCH))/semgrep/bin:$$PATH" $(BENCH)/bin/python -m benchmarks.speed $(TREES)
