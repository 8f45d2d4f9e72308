"""The checker beyond one process: on the nodes of a Ray cluster, and over HTTP."""
