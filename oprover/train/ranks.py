"""The processes of a training job. Without a launcher there is one."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedType, InitProcessGroupKwargs
from accelerate.utils import gather_object

from oprover.errors import UserError

T = TypeVar("T")


class Ranks:
    def __init__(self) -> None:
        on_cpu = not torch.cuda.is_available()
        # One rank may wait hours for another's rollouts.
        group = InitProcessGroupKwargs(backend=None, timeout=timedelta(days=1))
        self.accelerator = Accelerator(cpu=on_cpu, mixed_precision="no", kwargs_handlers=[group])
        kind = self.accelerator.distributed_type
        if kind not in (DistributedType.NO, DistributedType.MULTI_CPU, DistributedType.MULTI_GPU):
            raise UserError(f"training under {kind.value} is not supported: launch without it")
        self.count: int = self.accelerator.num_processes
        self.is_main: bool = self.accelerator.is_main_process

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.accelerator.process_index :: self.count]

    def gather(self, items: Sequence[T]) -> list[T]:
        """Every rank's items, on every rank. No rank goes on before all have arrived."""
        return list(gather_object(list(items)))

    def wait(self) -> None:
        self.accelerator.wait_for_everyone()
