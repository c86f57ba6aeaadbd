"""Containment facts that other packages produce or read."""

from auditor.model.facts import Fact


class Sandbox(Fact, frozen=True):
    """The environment in which commands run. `kind` is `none` for the host."""

    kind: str
    blocks_network: bool = False


class CompiledBlob(Fact, frozen=True):
    """A compiled binary of `size` bytes."""

    size: int
