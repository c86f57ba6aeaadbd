"""The JavaScript and TypeScript frontend."""
