def with_advice(cause: str) -> str:
    """Lean's complaint about an import does not say what to do."""
    if "unknown module prefix" in cause or "object file" in cause:
        return f"{cause} (run `lake build`, or name a built Lake project with --project)"
    return cause
