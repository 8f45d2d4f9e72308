from argparse import Namespace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from lean_repl import Checker, project_around
from oprover.cli.gpu_trials import trials
from oprover.errors import UserError
from oprover.extras import install_command

_TRAIN_EXTRA = ("torch", "transformers", "accelerate", "sentence-transformers")


async def run(options: Namespace) -> int:
    project = options.project or project_around(Path())
    async with Checker(project=project) as checker:
        print(f"Lean:     {checker.toolchain.version}")
        print(f"          in {checker.toolchain.prefix}")
        print(f"project:  {project or 'none'}")
        sandbox = await checker.self_test()
        print("checker:  accepts a true proof and rejects a false one")
        print(f"sandbox:  {', '.join(sandbox) or 'none: this system offers none'}")
        print(f"workers:  {checker.workers}")
    try:
        print(f"[train]:  {', '.join(f'{name} {version(name)}' for name in _TRAIN_EXTRA)}")
    except PackageNotFoundError as missing:
        print(f"[train]:  lacks {missing.name}; run {install_command('train')}")
    else:
        print(f"devices:  {_devices()}")
    return _try_gpus() if options.gpu else 0


def _try_gpus() -> int:
    import torch

    if not (gpus := torch.cuda.device_count()):
        raise UserError("--gpu: torch sees no GPU")
    results = [trial.run() for trial in trials(gpus)]
    return 0 if all(results) else 1


def _devices() -> str:
    import torch

    from oprover.policy.model import compute_dtype

    names = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    return f"{', '.join(names) or 'CPU'} ({compute_dtype('auto')})"
