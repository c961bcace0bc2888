"""Plans a core for a spec's modes, and writes its Verilog."""
