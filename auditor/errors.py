"""Expected errors. Any other exception is reported as a crash."""


class AuditError(Exception):
    """The audit cannot run (exit status 2). The message is one line: the cause, then its fix."""


class WorkerTracebackError(Exception):
    """The `__cause__` of an exception from a worker. Its arguments are the frames, which pickling drops."""


class LimitError(Exception):
    """A file exceeds a documented limit. It is reported as a coverage finding, and the audit continues."""


class UndecodableError(Exception):
    """A file cannot be decoded in its expected format."""
