"""Stored values as tables for SQL engines."""
