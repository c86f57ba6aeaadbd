"""The telemetry family: analytics, crash reporting and tracing."""
