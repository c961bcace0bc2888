"""rANS, with one state or with interleaved ones."""
