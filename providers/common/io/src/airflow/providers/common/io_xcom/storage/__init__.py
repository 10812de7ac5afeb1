"""Bytes as files. Nothing here knows of values."""
