from auditor.model.settings import Settings
from auditor.project.project import Project
from auditor.sources.classify import describe_file


def create_project(files, **settings):
    """Return an in-memory project of `files`, which maps each path to its text."""
    source_files = [
        describe_file(path, path, len(text.encode()), text.encode(), tracked=None, mode=0o644, in_state=False)
        for path, text in files.items()
    ]
    return Project(source_files, Settings(**settings))
