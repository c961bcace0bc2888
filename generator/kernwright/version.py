"""The release that this tree is, as bundles record it."""

VERSION = "0.1.0"
