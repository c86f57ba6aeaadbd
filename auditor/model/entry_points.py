"""Where execution of the audited code starts."""

from msgspec import Struct

from auditor.model.activation import Activation
from auditor.model.location import Location


class EntryPoint(Struct, frozen=True):
    path: str
    # The dotted function, `Class.method` or application object in `path`; empty to run the file as the main program.
    name: str
    activation: Activation
    # The declaration, such as a line of `[project.scripts]`.
    location: Location
    label: str
    # The file is imported, so its `__main__` block does not run.
    is_import: bool = False
    # A CI step, test runner or demo. A test or example that only such entry points reach is not shipped.
    is_development: bool = False
