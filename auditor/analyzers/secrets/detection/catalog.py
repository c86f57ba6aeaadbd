"""The schema and contents of `rules/catalog/credentials.toml`."""

from typing import Literal

from msgspec import Struct

from auditor.catalog.data import load_data


class Shape(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """A credential format: a prefix, then the pattern `rest`. Of two matches of equal length, the first is used.

    A shape without a prefix is found by its `marker`, a pattern at most `lead` bytes from its start. A shape with
    neither only determines the kind of a value that was found under a credential-like name.
    """

    kind: str
    rest: str
    prefixes: tuple[str, ...] = ()
    marker: str = ""
    lead: int = 0
    # Lowercase strings, one of which must occur nearby.
    needs: tuple[str, ...] = ()
    # Nearby text which shows that the value is public by design, unless its own line has one of `private_near`.
    public_near: tuple[str, ...] = ()
    private_near: tuple[str, ...] = ()
    # The last six characters are the base-62 CRC32 of the rest. An `advisory` mismatch only lowers the confidence.
    checksum: Literal["", "advisory", "required"] = ""
    # The prefix is an address, which reports may show.
    prefix_is_public: bool = False
    # Not specific to one vendor.
    generic: bool = False


class Names(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    passwords: tuple[str, ...]
    tokens: tuple[str, ...]
    endings: tuple[str, ...]
    key_kinds: tuple[str, ...]
    token_kinds: tuple[str, ...]
    harmless: frozenset[str]
    harmless_kinds: frozenset[str]
    public: tuple[str, ...]
    attributes: frozenset[str]
    query_parameters: frozenset[str]


class Values(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    references: tuple[str, ...]
    public_prefixes: tuple[str, ...]
    public_hosts: tuple[str, ...]
    public_claims: tuple[str, ...]
    digest_prefixes: tuple[str, ...]
    placeholders: frozenset[str]
    stock: frozenset[str]


class PasswordOption(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """Command-line `options`, as patterns, that take a password in each of `commands`.

    Of several rows for the same command, the first that matches is used.
    """

    commands: tuple[str, ...]
    options: tuple[str, ...] = ()
    # A word after the command and its global options, as in `docker --config DIR login`.
    subcommand: str = ""
    # The number of operands before the password, counted from the option or, without `options`, from the command.
    operand_count: int = 0
    # The command's name is frequent in other text, so it is searched together with the separator after it.
    is_common_text: bool = False
    # `separate` is `-p PASSWORD` or `-pPASSWORD`, `attached` is only the latter, and `login` is `-u USER:PASSWORD`.
    form: Literal["separate", "attached", "login"] = "separate"
    # The command runs the rest of its arguments as another command.
    is_wrapper: bool = False


class Catalog(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    names: Names
    values: Values
    password_options: tuple[PasswordOption, ...]
    shapes: tuple[Shape, ...]


CATALOG = load_data("catalog/credentials", Catalog)
