"""Runs a worker with no network, and one folder to write in: `sandbox.py SCRATCH COMMAND…`.

It prints a line that lists what is in force, and becomes the command. Each worker starts through
this, so it imports next to nothing.
"""

import ctypes
import os
import resource
import struct
import sys

REPLY_DESCRIPTOR = 3

_libc = ctypes.CDLL(None)
# From Linux's prctl.h, sched.h and landlock.h.
_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS, _SIGKILL = 1, 38, 9
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
_BIND_AND_CONNECT = _SOCKETS_AND_SIGNALS = 0b11


def _call(function: str, *arguments: int | bytes | None) -> int:
    # Variadic functions read whole words.
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    return int(getattr(_libc, function)(*words))


def _leave_network() -> bool:
    # A namespace of users lets anyone make one for the network, but would cost root its rights.
    return any(_call("unshare", _CLONE_NEWNET | users) == 0 for users in (0, _CLONE_NEWUSER))


def _landlock(scratch: str) -> int:
    """Returns the version of Landlock that is in force, or 0."""
    version = _call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    writes = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER * (version >= 2) | _TRUNCATE * (version >= 3)
    network, scopes = _BIND_AND_CONNECT * (version >= 4), _SOCKETS_AND_SIGNALS * (version >= 6)
    handled = struct.pack("=QQQ", writes, network, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    if ruleset < 0:
        return 0
    for path, rights in [(scratch, writes), (os.devnull, _WRITE_FILE)]:
        rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    return version if _call("syscall", _RESTRICT_SELF, ruleset, 0) == 0 else 0


def _confine(scratch: str) -> list[str]:
    has_no_network = _leave_network()
    _call("prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    landlock = _landlock(scratch)
    measures = {
        "writes only in its scratch folder": landlock >= 1,
        "no network": has_no_network,
        "no TCP": landlock >= 4 and not has_no_network,
        "no signals to other processes": landlock >= 6,
    }
    return [measure for measure, is_in_force in measures.items() if is_in_force]


def main(scratch: str, *command: str) -> None:
    # The pipe moves to where nothing that the command prints can be read as a reply.
    os.dup2(sys.stdout.fileno(), REPLY_DESCRIPTOR)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
    os.dup2(nowhere, sys.stderr.fileno())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    measures = _confine(scratch) if sys.platform == "linux" else []
    os.write(REPLY_DESCRIPTOR, f"{','.join(measures)}\n".encode())
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
