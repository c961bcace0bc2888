"""The one way in for `--vectors`: files become cases, and each case is run or accounted for."""
