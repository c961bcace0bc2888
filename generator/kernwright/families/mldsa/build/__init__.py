"""Plans and builds the code. It imports nothing of `model` or `check`."""
