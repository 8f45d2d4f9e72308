"""The screen. It only draws a run's state, and passes the user's keys to its controls."""
