"""Code inside files of other formats: scripts in markup, and notebook cells."""
