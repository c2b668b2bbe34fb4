"""The type of NumPy's arrays. Docstrings state their shapes and element types."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
