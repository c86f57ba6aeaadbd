"""Host names: parsing, public suffixes and lists."""
