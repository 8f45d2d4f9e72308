"""Rank 0 of an NCCL group that is not torch's."""

import ctypes

import torch
from torch import Tensor

from oprover.errors import UserError

# From nccl.h.
_TYPES = {torch.float32: 7, torch.bfloat16: 9}
_SUM = _ROOT = 0


class _Identity(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_byte * 128),)


class Communicator:
    def __init__(self) -> None:
        self._library = ctypes.CDLL("libnccl.so.2")  # The one that torch has loaded.
        self._handle, self._identity = ctypes.c_void_p(), _Identity()
        self._call("ncclGetUniqueId", ctypes.byref(self._identity))

    @property
    def identity(self) -> bytes:
        return bytes(self._identity)

    def open(self, size: int) -> None:
        """Returns once all the others have joined."""
        # Before the group is made, because it takes this thread's device.
        warm_up = torch.zeros(1, device="cuda")
        self._call("ncclCommInitRank", ctypes.byref(self._handle), size, self._identity, _ROOT)
        self._in_place("ncclAllReduce", warm_up, _SUM)  # vLLM's workers wait for this.

    def broadcast(self, tensor: Tensor) -> None:
        self._in_place("ncclBroadcast", tensor.contiguous(), _ROOT)

    def _in_place(self, function: str, tensor: Tensor, operation_or_root: int) -> None:
        stream = torch.cuda.current_stream()
        data, count = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.numel())
        place = self._handle, ctypes.c_void_p(stream.cuda_stream)
        self._call(function, data, data, count, _TYPES[tensor.dtype], operation_or_root, *place)
        stream.synchronize()

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise UserError(
                f"{function} failed with status {status}: "
                "set NCCL_DEBUG=WARN for the cause, or vllm.transfer=folder"
            )
