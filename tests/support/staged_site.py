"""Pictures of a site that are written by hand, with everything that a page or a table can show."""

import math

from ospace.records.picture import Health, Link, Person, Picture, Situation
from ospace.records.views import Gesture, Relation

SCRIPT = "<script>alert(1)</script>"
FORMULA = "=1+1"
MARKUP = '[bold]"a,b" & :smile:'


def ring(names, x, y, has_agent=True):
    """People who face a centre from 0.7 m away."""
    angles = [math.tau * index / len(names) + x for index in range(len(names))]
    return [
        Person(name, has_agent, x - 0.7 * math.cos(angle), y - 0.7 * math.sin(angle), angle)
        for name, angle in zip(names, angles, strict=True)
    ]


def plain(t, alone="", **groups):
    """`plain(3.0, "cy", s1="ana bo")`. Everyone stands at x = t."""
    situations = [Situation(name, tuple(who.split()), who.split()[0], t) for name, who in groups.items()]
    names = " ".join([alone, *groups.values()]).split()
    return Picture(t, tuple(situations), tuple(Person(name, True, t % 100, 2.0, 1.0) for name in names))


def busy(t):
    chances = {"colleagues": 0.1, "family": 0.1, "couple": 0.08, "friends": 0.72}
    friends = Relation("eli", "fay", "friends", chances, 0.2)
    shake = Gesture(t - 1, "ana", "bo", "shaking_hands", 0.9, 0.1)
    situations = (
        Situation("s1", ("ana", "bo", "cy", "dee"), "bo", t - 95, (2, 2), 0.91, (), (shake,), ("dee",)),
        Situation("s2", ("eli", "fay"), "eli", t - 12, (6, 5), 0.78, (friends,)),
        Situation("s3", ("track-7", "track-9"), None, t - 30, (8, 1.5), 0.66),
        Situation("s4", (SCRIPT, FORMULA, MARKUP), FORMULA, t - 5, (1.5, 6), 0.83),
    )
    people = (
        *ring(situations[0].members, 2, 2),
        *ring(situations[1].members, 6, 5),
        *ring(situations[2].members, 8, 1.5, has_agent=False),
        *ring(situations[3].members, 1.5, 6),
        Person("gus", True, 4.2, 1.2, 2.8),
        Person("hal", True),
        Person("track-12", False, 9.25, 6.5),
    )
    links = [
        Link(a, b, 0.55 if "dee" in (a, b) else each.confidence)
        for each in situations
        for a in each.members
        for b in each.members
        if a < b
    ]
    devices = (
        *(
            Health(each.id, "person", t - 0.4, 0.02, clone=each.id == "gus")
            for each in people
            if each.has_agent
        ),
        Health("ceiling", "provider", t - 0.2, 0.25),
        Health("ivy", "person", t - 42, 0.0, live=False),
    )
    return Picture(t, situations, people, (*links, Link("cy", "gus", 0.42)), devices)
