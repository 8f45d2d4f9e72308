"""Keeps vLLM servers at the trainer's weights."""

import asyncio
import shutil
import uuid
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

import torch

from oprover.errors import UserError
from oprover.files import replacing
from oprover.policy.http import http_session
from oprover.policy.model import compute_dtype
from oprover.policy.versioned import VersionedPolicy
from oprover.policy.vllm import Server, VllmPolicy, tell
from oprover.progress import progress
from oprover.prover.rollout import ProverSettings
from oprover.train.metrics import Metrics
from oprover.train.ranks import Ranks
from oprover.train.settings import ModelSettings, VllmSettings
from oprover.train.trainer import Trainer
from oprover.train.vllm.attach import check_attached
from oprover.train.vllm.launch import check_launch, launched
from oprover.train.vllm.nccl import NcclSender
from oprover.train.vllm.probe import Probe
from oprover.train.weights import collect_weights, write_model


class VllmSampler:
    """Servers that are attached to belong to the first rank, and all ranks sample from them.

    Otherwise the first rank of each node starts servers there, for the ranks of that node.
    """

    def __init__(
        self,
        settings: VllmSettings,
        model: ModelSettings,
        prover: ProverSettings,
        ranks: Ranks,
        folder: Path,
    ) -> None:
        requests = settings.requests * len(settings.urls or settings.gpus)
        clients = ranks.count if settings.urls else ranks.on_node
        self.policy = VersionedPolicy(max(1, requests // clients))
        self._settings, self._model, self._ranks, self._folder = settings, model, ranks, folder
        self._length = prover.max_prompt_tokens + prover.sampling.max_tokens
        self._dtype = compute_dtype(model.precision)
        self._export = folder.absolute() / "weights"
        self._owner = 0 if settings.urls else ranks.first_on_node
        self._servers: list[Server] = []
        self._served: Path | None = None
        self._probe: Probe | None = None
        self._sender: NcclSender | None = None
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        """Tries what can be tried before there is a model."""
        settings = self._settings
        if settings.transfer == "nccl" and not torch.cuda.is_available():
            raise UserError("vllm.transfer=nccl needs CUDA: set vllm.transfer=folder")
        if not settings.urls:
            check_launch(settings, self._ranks.on_node, torch.cuda.device_count())
        async with AsyncExitStack() as stack:
            self._session = await stack.enter_async_context(http_session(settings.reply_seconds))
            self._servers = [Server(url, self._session) for url in settings.urls]
            await self._on_all_ranks(self._connect())
            await self._on_all_ranks(self._check_attached())
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()
        if self._probe and self._ranks.is_main:  # Else the folder may be another process's.
            shutil.rmtree(self._export, ignore_errors=True)

    async def serve(self, checkpoint: Path) -> None:
        if checkpoint != self._served:
            # The probe needs the model on the trainer's side too.
            with Trainer.opened(checkpoint, self._ranks, self._model) as trainer:
                await self.publish(trainer, version=0)
            self._served = checkpoint

    async def publish(self, trainer: Trainer, version: int) -> Metrics:
        ranks, chat = self._ranks, trainer.model.chat
        probe = self._probe = self._probe or Probe(chat, self._settings.tolerance)
        self._served = None
        if self._settings.transfer == "folder" or not self._servers:
            await ranks.aside(self._write_weights, trainer)
        if not self._servers:
            urls = await self._on_all_ranks(self._launch())
            self._servers = [Server(url, self._session) for url in urls[self._owner]]
            await self._on_all_ranks(self._connect())
        expected = await ranks.aside(probe.expect, trainer)
        async with self.policy.changing(version):
            name = (await ranks.aside(ranks.gather, [uuid.uuid4().hex]))[0]
            gaps = await self._on_all_ranks(self._update(trainer, name, probe, expected))
            self.policy.current = VllmPolicy(self._servers, chat, name)
        return {"probe_gap": max(gaps)}

    @property
    def _owned(self) -> list[Server]:
        return self._servers if self._ranks.index == self._owner else []

    async def _connect(self) -> None:
        await asyncio.gather(*(server.connect() for server in self._servers))

    async def _check_attached(self) -> None:
        await asyncio.gather(*(check_attached(server, self._length) for server in self._owned))

    async def _launch(self) -> list[str]:
        if self._ranks.index != self._owner:
            return []
        options = [str(self._export), f"--dtype={self._dtype}", f"--max-model-len={self._length}"]

        async def start(number: int, gpus: tuple[int, ...]) -> str:
            log = self._folder / f"server-{self._owner}-{number}.log"
            server = launched(self._settings, gpus, options, log, self._session)
            url = (await self._stack.enter_async_context(server)).url
            bar.update()
            return url

        with progress("Starting vLLM", len(self._settings.gpus)) as bar:
            return await asyncio.gather(*(start(*one) for one in enumerate(self._settings.gpus)))

    def _write_weights(self, trainer: Trainer) -> None:
        ranks, model = self._ranks, trainer.model
        weights = collect_weights(model.network, ranks.is_main, getattr(torch, self._dtype))
        if ranks.is_main:
            with replacing(self._export) as draft:
                # vLLM reloads a tied model without its output head.
                write_model(draft, model, weights, untied=True)
        ranks.wait()

    async def _update(
        self, trainer: Trainer, name: str, probe: Probe, expected: list[float]
    ) -> float:
        await tell(self._owned, "/pause?mode=abort&clear_cache=true")
        if self._settings.transfer == "nccl":
            self._sender = self._sender or NcclSender(self._owned, self._dtype)
            await self._sender.send(trainer)
        else:
            reload = {"method": "reload_weights", "kwargs": {"weights_path": str(self._export)}}
            await tell(self._owned, "/collective_rpc", reload)
        await tell(self._owned, "/update_weight_version", {"new_version": name})
        await tell(self._owned, "/resume")
        gaps = await asyncio.gather(*(probe.compare(server, expected) for server in self._owned))
        return max(gaps, default=0)

    async def _on_all_ranks[T](self, work: Awaitable[T]) -> list[T]:
        """Each rank's result. If one has a complaint, all stop with it."""
        try:
            outcome: T | UserError = await work
        except UserError as error:
            outcome = error
        results = []
        for result in await self._ranks.aside(self._ranks.gather, [outcome]):
            if isinstance(result, UserError):
                raise result
            results.append(result)
        return results
