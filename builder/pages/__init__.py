"""A module for each part of the site, with an `add_pages(site)` that the build calls."""
