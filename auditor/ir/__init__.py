"""The language-neutral intermediate representation that frontends produce and `dataflow` analyzes."""
