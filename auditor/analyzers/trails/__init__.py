"""The trail family: integrity and replay of audit trails."""
