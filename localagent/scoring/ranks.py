"""Until mining/search imports these from formula.kernels."""

from localagent.formula.kernels.floats import Floats as Matrix
from localagent.formula.kernels.ranking import centred_ranks

__all__ = ["Matrix", "centred_ranks"]
