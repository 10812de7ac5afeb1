"""What happens in and around a running task."""
