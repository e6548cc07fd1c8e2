"""SPADE and mango-agents at the same job: one agent receives 400-byte messages from another process.

`agents.py` runs this in the peers' own environment, inside a network namespace, because SPADE's server
listens on every interface that it finds.
"""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path

COUNT, BODY = 3_000, "x" * 400


class Tally:
    def __init__(self):
        self.idle_mib = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        self.count, self.done = 0, asyncio.Event()

    def add(self):
        self.count += 1
        if self.count == 1:
            self.start = time.process_time()
        if self.count == COUNT:
            us = 1e6 * (time.process_time() - self.start) / COUNT
            print(json.dumps({"idle_mib": self.idle_mib, "us": us}), flush=True)
            self.done.set()

    async def from_sender(self, peer):
        sender = await asyncio.create_subprocess_exec(sys.executable, __file__, peer, "send")
        try:
            await asyncio.wait_for(self.done.wait(), 120)
        finally:
            sender.kill()


async def mango(sending):
    import mango

    class Receiver(mango.Agent):
        def handle_message(self, content, meta):
            tally.add()

    container = mango.create_tcp_container(("127.0.0.1", 5556 if sending else 5555))
    agent = container.register(Receiver(), suggested_aid="it")
    async with mango.activate(container):
        tally = Tally()
        if not sending:
            return await tally.from_sender("mango")
        for _ in range(COUNT):
            await agent.send_message(BODY, mango.addr(("127.0.0.1", 5555), "it"))
        await asyncio.sleep(120)


async def spade(sending):
    import spade

    class Work(spade.behaviour.CyclicBehaviour):
        async def run(self):
            if sending:
                for _ in range(COUNT):
                    await self.send(spade.message.Message(to="receiver@localhost", body=BODY))
                    await asyncio.sleep(0.001)  # its server drops a client that floods it
                await asyncio.sleep(120)
            elif await self.receive(timeout=10):
                tally.add()

    agent = spade.agent.Agent("sender@localhost" if sending else "receiver@localhost", "benchmark")
    await agent.start(auto_register=True)
    agent.add_behaviour(Work())
    tally = Tally()
    await (asyncio.sleep(120) if sending else tally.from_sender("spade"))


if __name__ == "__main__":
    peer, sending = sys.argv[1], len(sys.argv) > 2
    if peer == "mango":
        asyncio.run(mango(sending))
    else:
        import spade as library

        serve = [Path(sys.executable).with_name("spade"), "run", "--host", "localhost", "--memory"]
        if not sending:
            subprocess.Popen(serve, stdout=subprocess.DEVNULL)  # it ends with the namespace
            time.sleep(8)
        library.run(spade(sending))
