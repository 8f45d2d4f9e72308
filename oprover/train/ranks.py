"""The processes of a training job. Without a launcher there is one."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedType, InitProcessGroupKwargs
from torch import distributed
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from oprover.errors import UserError
from oprover.threads import in_passing_thread

_SUPPORTED = ("NO", "MULTI_CPU", "MULTI_GPU", "DEEPSPEED")


class Ranks:
    def __init__(self, trackers: Sequence[str] = (), tracker_folder: Path | None = None) -> None:
        on_cpu = not torch.cuda.is_available()
        wants_deepspeed = os.environ.get("ACCELERATE_USE_DEEPSPEED") == "true"
        if on_cpu:
            # Or importing DeepSpeed warns, on standard output.
            os.environ["DS_ACCELERATOR"] = "cpu"
            if wants_deepspeed:
                _keep_deepspeed_from_compiling()
        backend = ("gloo" if on_cpu else "nccl") if "LOCAL_RANK" in os.environ else None
        self.accelerator = Accelerator(
            cpu=on_cpu and not wants_deepspeed,
            mixed_precision="no",  # The recipe sets the precision.
            log_with=list(trackers) or None,
            project_dir=tracker_folder,
            kwargs_handlers=[InitProcessGroupKwargs(backend=backend)],
        )
        kind = self.accelerator.distributed_type
        if kind.value not in _SUPPORTED:
            raise UserError(f"training under {kind.value} is not supported: launch under DeepSpeed")
        self.uses_deepspeed = kind is DistributedType.DEEPSPEED
        # Or ZeRO-3 would split every model that is loaded, the embedder too.
        unset_hf_deepspeed_config()
        self.count: int = self.accelerator.num_processes
        self.index: int = self.accelerator.process_index
        self.is_main = self.index == 0
        self.first_on_node: int = self.index - self.accelerator.local_process_index
        self.on_node = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        # A rank may wait days for another's rollouts. It waits here, off the GPU, which leaves
        # the usual time-out to catch a collective that really hangs.
        self._patient: Any = None
        if self.count > 1:
            self._patient = distributed.new_group(backend="gloo", timeout=timedelta(days=20))

    def share[T](self, items: Sequence[T]) -> Sequence[T]:
        return items[self.index :: self.count]

    def gather[T](self, items: Sequence[T]) -> list[T]:
        """Every rank's items, on every rank. No rank goes on before all have arrived."""
        if self.count == 1:
            return list(items)
        lists: list[Any] = [None] * self.count
        distributed.all_gather_object(lists, list(items), self._patient)
        return list(chain.from_iterable(lists))

    def wait(self) -> None:
        self.gather([])

    def from_main[T](self, work: Callable[[], T]) -> T:
        """Does the work on the first rank. All get its result, or all stop with its complaint."""
        box: list[Any] = [None]
        if self.is_main:
            try:
                box[0] = work()
            except UserError as error:
                box[0] = error
        if self.count > 1:
            distributed.broadcast_object_list(box, 0, self._patient)
        if isinstance(box[0], UserError):
            raise box[0]
        result: T = box[0]
        return result

    async def aside[T, *Arguments](
        self, work: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """Blocking or collective work in a thread, so that rollouts in flight go on."""

        def on_own_device() -> T:
            if self.accelerator.device.type == "cuda":
                torch.cuda.set_device(self.accelerator.device)
            return work(*arguments)

        return await in_passing_thread(on_own_device)


def _keep_deepspeed_from_compiling() -> None:
    import deepspeed

    # Its own all-reduce for CPUs needs g++, and Gloo has one.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
