"""Labels new issues. The API is described at https://docs.github.com/rest/issues."""
