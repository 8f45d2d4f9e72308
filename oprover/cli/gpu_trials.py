"""`oprover doctor --gpu`: each way to train and to sample, in a process of its own."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from oprover.extras import install_command
from oprover.terminal import printable

_REHEARSAL = ("-m", "oprover.evolve.rehearsal")
_DEEPSPEED = Path(__file__).parents[1] / "configs" / "deepspeed"
_SECONDS = 900


@dataclass(frozen=True)
class Trial:
    name: str
    launcher: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    lacks: str = ""

    def run(self) -> bool:
        """Prints a line. False if it failed."""
        print(f"{self.name + ':':<32}", end="", flush=True)
        if self.lacks:
            print(f"not tried: it needs {self.lacks}")
            return True
        folder, started = Path(tempfile.mkdtemp(prefix="oprover-doctor-")), time.monotonic()
        command = [sys.executable, *self.launcher, *_REHEARSAL, str(folder), *self.settings]
        with (folder / "log").open("wb") as log:
            timed = ["timeout", str(_SECONDS), *command]  # It also ends a launcher's processes.
            has_passed = not subprocess.run(timed, stdout=log, stderr=log).returncode
        if has_passed:
            shutil.rmtree(folder)
        verdict = "works" if has_passed else f"FAILED: see {folder / 'log'}"
        print(printable(f"{verdict} ({time.monotonic() - started:.0f} s)"))
        return has_passed


def trials(gpus: int) -> list[Trial]:
    no_deepspeed = "" if find_spec("deepspeed") else install_command("deepspeed")
    no_vllm = "" if shutil.which("vllm") else "`vllm` on PATH"
    small = f"vllm.arguments={json.dumps(['--gpu-memory-utilization=0.2', '--enforce-eager'])}"
    apart = (small, "vllm.transfer=nccl", "vllm.gpus=[[1]]")
    return [
        Trial("training and sampling"),
        *(
            Trial(f"DeepSpeed {name}", under_deepspeed(name, gpus), lacks=no_deepspeed)
            for name in ("zero2", "zero3", "zero3-offload")
        ),
        Trial("vLLM, weights by folder", settings=(small,), lacks=no_vllm),
        Trial("vLLM, weights by NCCL", settings=apart, lacks=no_vllm or "two GPUs" * (gpus < 2)),
    ]


def under_deepspeed(name: str, processes: int) -> tuple[str, ...]:
    return (
        *("-m", "accelerate.commands.launch", "--use_deepspeed", f"--num_processes={processes}"),
        *("--num_machines=1", "--main_process_ip=127.0.0.1"),
        f"--deepspeed_config_file={_DEEPSPEED / name}.json",
    )
