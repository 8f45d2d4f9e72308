class UserError(Exception):
    """Bad input or set-up. Its message names the cause, and is all that the user sees."""
