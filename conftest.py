"""Settings that must be in place before numba is imported."""

import hashlib
import os
import tempfile
from pathlib import Path

from hypothesis import settings

# numba's cache misses an edit to a helper in another file, and ignores its own
# bounds-check setting. So the tests use a cache that is named after both.
_root = Path(__file__).parent
_shared = sorted(_root.glob("sknbon/_runtime/*.py"))
_shared += [_root / "sknbon/_text/characters.py", _root / "sknbon/_cnn/cpu/adagrad.py"]
_key = b"".join(path.read_bytes() for path in _shared)
_key += (str(Path.home()) + os.environ.get("NUMBA_BOUNDSCHECK", "")).encode()
_cache = Path(tempfile.gettempdir(), f"sknbon-numba-{hashlib.sha256(_key).hexdigest()[:16]}")
os.environ["NUMBA_CACHE_DIR"] = str(_cache)
os.environ["NUMBA_NUM_THREADS"] = "4"  # real threads, however few the cores

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
