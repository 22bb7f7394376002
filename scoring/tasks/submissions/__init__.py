"""From a predictions file to a row on a sealed board."""
