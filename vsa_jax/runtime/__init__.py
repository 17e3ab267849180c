"""The process and its machine: logs, progress, hardware and clusters."""
