"""A planner that hands tasks to workers, whose answers verifiers judge."""
