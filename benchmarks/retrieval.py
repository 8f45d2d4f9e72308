"""Runs the benchmark in `vector_search.py`."""

from pathlib import Path

# To the scripts of this folder, this file hides the package `retrieval`. So it leads there.
__path__ = [str(Path(__file__).resolve().parents[1] / "retrieval")]

if __name__ == "__main__":
    from vector_search import main

    main()
