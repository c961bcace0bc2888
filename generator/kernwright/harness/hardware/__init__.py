"""Reads, simulates and synthesizes a bundle's Verilog."""
