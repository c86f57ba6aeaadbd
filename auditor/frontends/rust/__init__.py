"""The Rust frontend."""
