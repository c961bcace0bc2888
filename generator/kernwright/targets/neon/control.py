"""Pointers on AArch64."""

from kernwright.targets.arm import ArmControl
from kernwright.targets.neon.instructions import SP


class NeonControl(ArmControl):
    frame_register = SP
