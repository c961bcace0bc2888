"""The embedded assembler: instruction lists, scheduler, allocator, printer and parser. It knows no instruction set."""
