"""An app that reacts to its situation: python react.py ana.identity X Y HEADING [INTERFACE]"""

import asyncio
import sys

from ospace.agent import Agent


async def main(identity, x, y, heading, interface=None):
    async with Agent.from_file(identity, interface=interface, observation_life=3600) as agent:
        agent.observe(x=float(x), y=float(y), heading=float(heading))
        async for situation in agent.situations():
            others = [name for name in situation.members if name != agent.name]
            print(f"Silent: with {', '.join(others)}." if others else "Ringer on.", flush=True)


asyncio.run(main(*sys.argv[1:]))
