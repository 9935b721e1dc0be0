"""From users' data to the numbers that the core takes."""

from .build import build_design
from .chunks import build_chunk_designs
from .design import Design, Structure
from .encoder import Encoder
from .rows import new_row_values, new_row_weights

__all__ = [
    "Design",
    "Encoder",
    "Structure",
    "build_chunk_designs",
    "build_design",
    "new_row_values",
    "new_row_weights",
]
