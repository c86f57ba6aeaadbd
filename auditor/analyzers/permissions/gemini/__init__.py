"""The Gemini CLI's settings and policy files."""
