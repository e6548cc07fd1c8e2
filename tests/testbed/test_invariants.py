"""Seeded random runs, checked at every step. OSPACE_SEEDS=5000 runs more, and a failure's id is its seed."""

import os
from collections import defaultdict
from random import Random

import pytest
from msgspec import msgpack
from scripted import scripted

from ospace.agent.person import PersonNode
from ospace.agent.wire import Packet
from ospace.consensus.messages import NO_AGENT, acknowledgement
from ospace.identity.envelope import Envelopes
from ospace.testbed.experiment import Cast, Experiment
from ospace.testbed.simulator import Simulation

PEOPLE = "abcdefg"
ACT = 8.0
STORMY_ACTS, QUIET_ACTS = 4, 7


class Checked(Simulation):
    """Reads every datagram for itself, and holds each node to what was really sent."""

    def __init__(self, cast):
        super().__init__(cast, after_step=Checked.check)
        identity = self.identities[cast.observer]
        self.envelopes = Envelopes(identity.epoch, identity.site_key)
        self.sequences, self.named, self.signed = {}, defaultdict(set), defaultdict(set)

    def _broadcast(self, sender, datagram):
        assert len(datagram) <= 1400
        opened = self.envelopes.open(datagram)
        message = msgpack.decode(opened.body, type=Packet).message
        relayed = sender in self.devices and opened.author != self.devices[sender].node.me
        if message and not relayed:
            assert message.sequence > self.sequences.get(opened.boot, -1), "sequence numbers only rise"
            self.sequences[opened.boot] = message.sequence
            self.named[opened.author, acknowledgement(message.sequence)].add(message.head)
            if (roster := message.roster) and roster.head == opened.author:
                self.signed[opened.author].add(message.signed_roster)
                for who, ack in zip(roster.members, roster.acknowledged, strict=True):
                    assert ack == NO_AGENT or roster.head in self.named[who, ack], (
                        "listed without naming the head"
                    )
        super()._broadcast(sender, datagram)

    def check(self, device):
        node, now = device.node, device.clock(self.now)
        assert node.deadline <= now + 1.001, "nothing waits without a deadline"
        if isinstance(node, PersonNode):
            protocol, evidence = node.protocol, node.protocol.evidence
            assert node.name in node.view.members
            if shown := protocol.shown:
                assert node.me in shown.roster.members
                assert shown.signed in self.signed[shown.roster.head], "a view is a roster that a head signed"
            tables = evidence.peers, evidence.rows, evidence.gone, evidence.objections, node.wire.gate.proven
            assert max(map(len, tables)) <= len(PEOPLE) + 1
            assert len(protocol._sent) <= 20 * 5 + 5


def random_act(random):
    people, groups = random.sample(PEOPLE, len(PEOPLE)), []
    while people:
        size = random.randint(1, 5)
        groups.append("".join(sorted(people[:size])))
        people = people[size:]
    return " ".join(groups)


@pytest.mark.parametrize("seed", range(int(os.environ.get("OSPACE_SEEDS", 12))))
def test_the_invariants_hold_in_a_storm_and_everyone_agrees_once_it_is_quiet(seed):
    random = Random(seed)
    acts = [random_act(random) for _ in range(STORMY_ACTS)]
    faults = {
        "loss": 0.6,
        "delay": 0.3,
        "jitter": 1.5,
        "duplicates": 0.3,
        "one_way": 0.4,
        "partitions": 6,
        "crashes": 4,
    }
    options = {name: random.uniform(0, most) for name, most in faults.items() if random.random() < 0.5}
    options |= {"burst": random.choice([0, 2]) * ("loss" in options), "carriers": random.choice([1, 1, 0.7])}
    experiment = Experiment.of(
        perception="labels", seed=seed, outage=4, drift=random.choice([0, 0.05]), **options
    )
    simulation = Checked(
        Cast.of(*scripted(*acts, *acts[-1:] * QUIET_ACTS, each=ACT, step=2), None, experiment)
    )
    simulation.at(STORMY_ACTS * ACT, setattr, simulation.network, "faulty", False)
    simulation.run()

    nodes = {name: simulation.devices[name].node for name in simulation.cast.carriers}
    for group in acts[-1].split():
        agents = [nodes[name] for name in group if name in nodes]
        assert all(node.view.members == tuple(group) for node in agents)
        assert len({(node.view.head, node.view.situation, node.protocol.head) for node in agents}) <= 1
        assert all(nodes[node.view.head].protocol.head == node.protocol.head for node in agents), (
            "a cycle of heads"
        )
