"""The jobs of `oprover corpus`."""
