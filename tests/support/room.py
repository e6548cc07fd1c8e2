"""Protocols in a room, with no envelopes: a script of events goes in, and a transcript comes out."""

from random import Random

from ospace.consensus.messages import Kind, encode
from ospace.consensus.protocol import Protocol
from ospace.consensus.rules import Rules

STEP = 0.05
YES, NO = encode(1, 0), encode(0, 1)


class TrustingNotary:
    def sign_roster(self, body):
        return body + bytes(64)

    def check_roster(self, head, signed):
        return True


class Room:
    """People are letters. A message sent in one step arrives in the next."""

    def __init__(self, agents, rules=None, trust=None):
        self.rules, self.trust = rules or Rules(), trust or {}
        self.steps, self.lines, self.deaf, self.lose = 0, [], set(), []
        self.agents, self._air, self._said, self._shown, self._situations = {}, [], {}, {}, {}
        self._opinions = {}
        for name in agents:
            self.start(name)
        self.run(1)
        self.lines.clear()

    @property
    def now(self):
        return self.steps * STEP

    def start(self, name):
        for agent in self.agents.values():
            agent.forget(ord(name))
        trust = {ord(who): value for who, value in self.trust.items()}
        random = Random(f"{name}{self.steps}")
        self.agents[name] = Protocol(ord(name), self.rules, TrustingNotary(), trust, random, self.now)
        self.agents[name].opine(self._opinions.get(name, {}))

    def crash(self, name):
        del self.agents[name]

    def quit(self, name):
        self._air.append((name, self.agents.pop(name).goodbye()))

    def stand(self, *groups):
        """Everyone senses the truth about these groups."""
        everyone = "".join(groups)
        for group in groups:
            for name in group:
                self.opine(
                    name, {other: YES if other in group else NO for other in everyone if other != name}
                )

    def opine(self, name, opinions):
        self._opinions[name] = {ord(other): code for other, code in opinions.items()}
        if name in self.agents:
            self.agents[name].opine(self._opinions[name])

    def view(self, name):
        shown = self.agents[name].shown
        return "".join(sorted(map(chr, shown.roster.members))) if shown else name

    def views(self):
        return " ".join(sorted({self.view(name) for name in self.agents}))

    def run(self, seconds):
        for _ in range(round(seconds / STEP)):
            self.steps += 1
            air, self._air = self._air, []
            for sender, message in air:
                if (sender, message.kind.name.lower()) in self.lose:
                    self.lose.remove((sender, message.kind.name.lower()))
                    self._note(f"{sender}'s {message.kind.name.lower()} message is lost")
                    continue
                for name, agent in self.agents.items():
                    if name != sender and (name, sender) not in self.deaf:
                        agent.receive(ord(sender), message, self.now)
            for name, agent in self.agents.items():
                if message := agent.advance(self.now):
                    self._air.append((name, message))
                self._record(name, agent, message)

    def _record(self, name, agent, message):
        if message and message.kind is Kind.RESPONSE:
            self._note(f"{name} responds")
        elif (
            message and message.kind is Kind.REQUEST and self._said.get(name) != (message.kind, message.head)
        ):
            self._note(f"{name} requests {chr(message.head)}")
        if message:
            self._said[name] = message.kind, message.head
        shown = "alone"
        if agent.shown:
            roster = agent.shown.roster
            number = self._situations.setdefault(roster.situation, len(self._situations) + 1)
            shown = f"{self.view(name)}, head {chr(roster.head)}, situation {number}"
        if shown != self._shown.get(name, "alone"):
            self._shown[name] = shown
            self._note(f"{name} shows {shown}")

    def _note(self, text):
        self.lines.append(f"{self.now:6.2f}  {text}")
