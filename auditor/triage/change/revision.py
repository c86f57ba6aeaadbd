"""The base or the head of a change."""

from collections.abc import Mapping

from msgspec import Struct

from auditor.model.facts import FactStore
from auditor.model.location import Location
from auditor.model.result import Result


class Revision(Struct, frozen=True):
    """`result` has its waivers applied. `renamed` maps the base's renamed paths to their paths in the head."""

    result: Result
    fact_store: FactStore
    renamed: Mapping[str, str] = {}

    def get_head_path(self, path: str) -> str:
        return self.renamed.get(path, path)

    def get_head_location(self, location: Location) -> Location:
        """Return the start of the file in the head, for a `location` that was deleted."""
        return Location(self.get_head_path(location.path))
