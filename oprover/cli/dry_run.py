from oprover.evolve.plan import PROCESSES, estimate_memory, planned_stages
from oprover.evolve.recipe import Recipe
from oprover.terminal import printable


def print_plan(recipe: Recipe, stage: str | None) -> None:
    for name, size in planned_stages(recipe, stage):
        print(printable(f"{name:<12}{size}"))
    estimate = estimate_memory(recipe)
    print(f"{'model':<12}{estimate.parameters:,} parameters, {estimate.trained:,} trained")
    print("\nEstimated GiB on each trainer's device, by the number of processes:")
    print(f"{'':<28}" + "".join(f"{count:>8}" for count in PROCESSES))
    for launch, sizes in estimate.bytes_by_launch.items():
        print(f"{launch:<28}" + "".join(f"{size / 2**30:>8.1f}" for size in sizes))
