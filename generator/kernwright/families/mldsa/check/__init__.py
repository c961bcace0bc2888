"""What `check`, `bench` and `prove` hold the code to."""
