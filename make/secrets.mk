.PHONY: bench-secrets

# Set KINGFISHER and DETECT_SECRETS to the paths of those scanners to compare with them.
bench-secrets: $(VENV)/.installed
	$(BIN)/python -m benchmarks.secrets --kingfisher '$(KINGFISHER)' --detect-secrets '$(DETECT_SECRETS)'
