"""When a request goes unanswered on a lossy network, neighbours carry it to the head, and the answer back."""

from random import Random

from .evidence import Evidence
from .messages import Handle, Message

RELAYS = 4
"""How many of the neighbours who hear a request should pass it on, on average."""


class Relay:
    def __init__(self, evidence: Evidence, random: Random) -> None:
        self._evidence, self._random = evidence, random
        self.due: set[Handle] = set()
        """The authors whose latest datagram should be sent again, as it is."""

    def hear_request(self, author: Handle, request: Message, now: float) -> None:
        evidence = self._evidence
        asker, head = evidence.peers.get(author), evidence.peers.get(request.head)
        if not (asker and head and evidence.lease.lossy and head.message.head == request.head):
            return
        waited = now - asker.changed
        if (
            evidence.rules.relay_after < waited < evidence.lease.length
            and self._random.random() < RELAYS / len(evidence.peers)
        ):
            answered = head.message.roster and author in head.message.roster.members
            self.due.add(request.head if answered else author)
