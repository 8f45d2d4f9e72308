import asyncio
import ipaddress
import os
import signal
import socket
from argparse import Namespace

from aiohttp import web

from oprover.cli.checking import checker_for
from oprover.cluster.service import Service
from oprover.errors import UserError

_KEY = "LEAN_SERVER_API_KEY"


async def run(options: Namespace) -> int:
    key = os.environ.get(_KEY, "").strip() or None
    host = _address(options.host)
    if not key and not ipaddress.ip_address(host).is_loopback:
        raise UserError(f"others can reach {options.host}: set {_KEY}, or serve on loopback")
    async with checker_for(options) as checker:
        service = Service(checker, key, options.queue, options.trust_problems)
        runner = web.AppRunner(service.application(), handler_cancellation=True, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, options.port, backlog=1024).start()
            stop = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
            print(
                f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}",
                flush=True,
            )
            await stop.wait()
            await service.drain()
        finally:
            await runner.cleanup()
    return 0


def _address(host: str) -> str:
    """Resolved once, so that what is tested is what is bound."""
    try:
        return str(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0][4][0])
    except (OSError, UnicodeError) as error:
        raise UserError(f"--host {host}: {error}") from error
