"""The operations of the command line, for Python programs."""

from kernwright.api.examining import bench, check, load_functions, prove
from kernwright.api.explaining import explain
from kernwright.api.generating import dump, generate, generate_all, list_specs, new_spec
from kernwright.api.sources import Bundle, is_bundle, name_of, target_names
from kernwright.api.tuning import explore, find_primes

__all__ = [
    "Bundle", "bench", "check", "dump", "explain", "explore", "find_primes", "generate", "generate_all", "is_bundle",
    "list_specs", "load_functions", "name_of", "new_spec", "prove", "target_names",
]  # fmt: skip
