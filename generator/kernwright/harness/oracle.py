"""What a family's reference model says that each function gives."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from kernwright.arithmetic.factor_tree import Integers
from kernwright.harness.cases import Inputs


class Expected(NamedTuple):
    """Of the function's first parameter, or of its return value."""

    value: Integers | int
    modulus: int | None = None  # if given, any congruent value within the contract's range is right


class Oracle(ABC):
    n: int

    @abstractmethod
    def expect(self, function: str, inputs: Inputs, product_factor: int) -> Expected:
        """Inputs and result are in the standard order."""

    @abstractmethod
    def acts_on_each_value(self, function: str) -> bool:
        """Whether trying every value of an input covers what the function can do with it."""
