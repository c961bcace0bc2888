/* Goes before glue whose kernels are interpreted. It clears AVX-512's registers, which this CPU does not have. */
__asm__(".macro vpxord operands:vararg\n.endm\n.macro kxorw operands:vararg\n.endm");
