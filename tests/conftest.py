import os

from hypothesis import settings

# Tests run side by side, and idle BLAS threads spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

pytest_plugins = ["tests.support.fixtures", "tests.support.quick"]
