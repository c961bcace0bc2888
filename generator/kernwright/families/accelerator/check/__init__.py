"""Simulates a bundle's Verilog against the model."""
