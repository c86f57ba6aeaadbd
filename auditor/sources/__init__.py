"""Lists the files to audit, from the disk or from Git, as one file type."""
