"""The sending end of vLLM's own weight transfer, as of vLLM 0.32. It needs no vLLM installed."""

import asyncio
import base64
from collections.abc import Sequence

import torch

from oprover.policy.vllm import Server, tell
from oprover.train.trainer import Trainer
from oprover.train.vllm.communicator import Communicator
from oprover.train.weights import weight_shapes, whole_weights


class NcclSender:
    """Rank 0 of a group with every GPU of the servers. With no servers it only helps to gather."""

    def __init__(self, servers: Sequence[Server], dtype: str) -> None:
        self._servers, self._dtype = servers, dtype
        self._communicator: Communicator | None = None

    async def send(self, trainer: Trainer) -> None:
        if self._servers and self._communicator is None:
            await self._join(trainer)
        shapes = weight_shapes(trainer.model.network)
        announced = {
            "names": list(shapes),
            "dtype_names": [self._dtype] * len(shapes),
            "shapes": list(shapes.values()),
        }
        await tell(self._servers, "/start_weight_update")
        # A server answers only once it has received them all.
        await asyncio.gather(
            tell(self._servers, "/update_weights", {"update_info": announced}),
            trainer.ranks.aside(self._broadcast, trainer),
        )
        await tell(self._servers, "/finish_weight_update")

    async def _join(self, trainer: Trainer) -> None:
        sizes = [(await s.ask("GET", "/get_world_size"))["world_size"] for s in self._servers]
        self._communicator = communicator = await trainer.ranks.aside(Communicator)
        identity, total = communicator.identity, 1 + sum(sizes)
        group = {"nccl_unique_id_b64": base64.b64encode(identity).decode(), "world_size": total}
        invitations = [
            server.ask(
                "POST",
                "/init_weight_transfer_engine",
                {"init_info": group | {"rank_offset": 1 + sum(sizes[:index]), "packed": False}},
            )
            for index, server in enumerate(self._servers)
        ]
        await asyncio.gather(*invitations, trainer.ranks.aside(communicator.open, total))

    def _broadcast(self, trainer: Trainer) -> None:
        trainer.ranks.wait()
        for _, weight in whole_weights(trainer.model.network):
            if self._communicator:
                self._communicator.broadcast(weight.to("cuda", getattr(torch, self._dtype)))
