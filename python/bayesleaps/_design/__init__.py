"""From users' data to the numbers that the core takes. All validation of data is here."""

from .build import Design, build_chunk_designs, build_design
from .encoder import Encoder
from .rows import new_row_values, new_row_weights

__all__ = [
    "Design",
    "Encoder",
    "build_chunk_designs",
    "build_design",
    "new_row_values",
    "new_row_weights",
]
