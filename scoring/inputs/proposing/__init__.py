"""Proposing a spec: every guess about files and columns, and every question in its place."""
