"""A plan on the Compare page, in its saved report and in the terminal."""
