"""What each instruction computes, as terms over the inputs. On constants, the same code is an emulator."""
