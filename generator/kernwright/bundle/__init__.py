"""From a design to a folder of files that drops into any project."""
