class RetrievalError(Exception):
    """An embedder cannot be loaded, or an index does not suit it."""
