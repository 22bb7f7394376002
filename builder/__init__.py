"""Render the site."""
