"""Real nodes of one site on virtual time, with every datagram in the test's hands."""

from random import Random

from ospace.agent.observer import ObserverNode
from ospace.agent.person import PersonNode
from ospace.agent.settings import Settings
from ospace.identity.certificate import Role
from ospace.identity.site import Site
from ospace.records.feed import Observation

STEP = 0.02


class Room:
    def __init__(self, seed=0):
        self.random = Random(seed)
        self.site = Site.new(random=self.random.randbytes)
        self.now, self.nodes, self.recorded, self.friends = 0.0, [], [], {}
        self._serial = 0

    def identity(self, name, role=Role.PERSON):
        self._serial += 1
        return self.site.certify(name, role, self.random.randbytes, serial=self._serial)

    def person(self, identity, *friends):
        """An agent whose own sensor says that it is with these."""
        self.nodes.append(PersonNode(identity, Settings(), self.random, self.now, None))
        self.friends[self.nodes[-1]] = friends
        return self.nodes[-1]

    def observer(self, identity):
        self.nodes.append(ObserverNode(identity, Settings(), self.random, self.now))
        return self.nodes[-1]

    def broadcast(self, datagram):
        for node in self.nodes:
            node.receive(datagram, self.now)

    def run(self, seconds):
        for step in range(round(seconds / STEP)):
            self.now += STEP
            for node in self.nodes:
                for friend in self.friends.get(node, ()) if step % 50 == 0 else ():
                    node.observe(Observation(id=friend, belief=0.9), self.now)
                for outgoing in node.tick(self.now) if node.deadline <= self.now else ():
                    self.recorded.append(outgoing.datagram)
                    self.broadcast(outgoing.datagram)
