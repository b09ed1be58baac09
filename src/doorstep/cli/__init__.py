"""The `doorstep` command."""

import asyncio
import signal


def main() -> None:
    import uvloop

    from doorstep.app.installation import open_installation
    from doorstep.app.serving import serving
    from doorstep.config.home import find_home
    from doorstep.logs import start_logging

    async def serve() -> None:
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with open_installation(find_home()) as installation:
            start_logging(installation.secrets.redactor, "info")
            async with serving(installation):
                await stop.wait()

    uvloop.run(serve())
