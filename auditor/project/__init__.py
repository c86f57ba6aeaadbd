"""The project model: module resolution, imports, entry points, file roles and the deployment environment."""
