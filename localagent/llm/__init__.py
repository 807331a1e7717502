"""GGUF loading, constrained decoding and model downloads."""

import os

# OpenMP reads this when llama.cpp loads. By default its threads spin so long for one another that a run all but stops
# when another program has one of the cores.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
