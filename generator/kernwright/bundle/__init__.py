"""From a module to a folder of files that drops into any project."""
