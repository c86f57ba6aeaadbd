"""Public suffixes, from the list that tldextract bundles."""

from functools import cache

lazy from tldextract import TLDExtract


@cache
def _get_extractor() -> TLDExtract:
    # Disable the list download and the disk cache.
    return TLDExtract(suffix_list_urls=(), cache_dir=None)


def is_public_suffix(name: str, *, private: bool) -> bool:
    """Return whether `name` is a public suffix. `private` includes the list's private domains, such as `github.io`."""
    return "." not in name or _get_extractor()(name, include_psl_private_domains=private).suffix == name


def has_public_suffix(host: str) -> bool:
    parts = _get_extractor()(host)
    return bool(parts.suffix and parts.domain)


def get_registrable_domain(host: str) -> str:
    """Return the registrable domain of `host`, or `host` if it has none."""
    return _get_extractor()(host.replace("*", "x")).top_domain_under_public_suffix or host
