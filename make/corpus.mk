.PHONY: corpus corpus-activation

# The first run downloads the six labelled packages with pip and npm. They are unpacked and read, never run.
corpus: $(VENV)/.installed
	$(BIN)/python benchmarks/corpus/corpus.py score --verbose --command '"$(abspath $(BIN))/harness-audit"'

corpus-activation: $(VENV)/.installed
	$(BIN)/python benchmarks/corpus/activation.py --command '"$(abspath $(BIN))/harness-audit"'
