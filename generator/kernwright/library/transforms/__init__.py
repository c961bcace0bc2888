"""Number-theoretic transforms and their base products, planned for the shape of a target."""
