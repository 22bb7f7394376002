"""Monitors' scores on cases, gathered from the tables and logs that people bring."""
