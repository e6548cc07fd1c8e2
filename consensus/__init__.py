"""Agreement on who is with whom. Nothing here has I/O, a clock or randomness of its own.

`opinion` is Subjective Logic, `pairs` holds many opinions at once, `grouping` turns them into groups,
and `protocol` is one agent's side of the agreement.
"""

from .opinion import Multinomial, Opinion

__all__ = ["Multinomial", "Opinion"]
