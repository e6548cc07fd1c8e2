"""The numbers that agreement runs on. Each says what raising it costs."""

from typing import Annotated

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]


class Rules(Struct, frozen=True, kw_only=True):
    # Sending
    heartbeat: Seconds = 1.0
    """The longest silence. Higher saves messages, and repairs a loss later."""
    send_rate: Positive = 5.0
    """Messages a second that changes may cause. Higher follows a busy scene sooner, and costs traffic."""
    send_burst: Annotated[int, Meta(ge=1)] = 4
    """Messages that may go out back to back. Higher costs traffic."""
    repeats: Annotated[int, Meta(ge=0)] = 2
    """Extra copies of a change, on a link that has lately lost messages. Higher costs traffic."""
    repeat_gap: Seconds = 0.12
    """Time between those copies. Higher repairs later."""
    request_gap: Seconds = 0.25
    """Time between requests to a head. Higher joins later on a lossy link."""
    relay_after: Seconds = 0.4
    """How long a neighbour's request goes unanswered before it is passed on. Higher saves messages."""

    # Leases
    min_lease: Annotated[float, Meta(gt=1, le=1_000)] = 2.6
    """For how many heartbeats a message counts on a clean link. Higher notices a crash later."""
    max_lease: Seconds = 20.0
    """For how many seconds on the worst link. Higher rides out longer outages, and keeps ghosts longer."""
    lease_factor: Positive = 2.5
    """The lease, as a multiple of the longest recent silence in which messages were lost."""
    lease_memory: Seconds = 120.0
    """How long such a silence is remembered. Higher keeps leases long after a link recovers."""
    handover: Seconds = 1.5
    """How long the old view stays across a change of head, on a clean link. Higher shows stale views."""
    avoid: Seconds = 15.0
    """How long a head that refused, or signed a false roster, is avoided. Higher forgives later."""
    mourning: Seconds = 30.0
    """How long someone whose agent has gone is left out, before counting as a person without an agent."""

    # Scoring
    min_uncertainty: Annotated[float, Meta(gt=0, le=1)] = 0.1
    """No opinion counts as surer than this. Higher makes sure and doubtful authors more alike."""
    provider_weight: Positive = 10.0
    """How many participants one provider weighs. Higher lets a wrong sensor overrule people."""
    consent_slack: Share = 0.05
    """How far a pair may score above what either of its two people finds plausible."""
    max_margin: Share = 0.2
    """How much one pair can count for or against a group. Higher lets a single pair decide."""
    hysteresis: Share = 0.08
    """The head start of things as they are. Higher is steadier, and slower to follow a change."""
    switch_rate: Share = 0.004
    """How often a second a pair is expected to meet or part. Higher follows noise as well as change."""

    # Consent and trust
    firm_denial: Share = 0.9
    """The disbelief that is a refusal, not a doubt."""
    object_after: Seconds = 1.5
    """How long an agent is claimed by someone it firmly denies before it objects, which is a veto."""
    leave_after: Seconds = 2.5
    """How long it shows a group with such a person before it shows itself alone."""
    trust: dict[str, Share] = {}
    """The operator's trust in named authors. Everyone else starts at 1."""
    trust_loss: Share = 0.05
    """Trust lost each second while contradicted. Higher punishes a slow link as it does a liar."""
    trust_gain: Share = 0.01
    """Trust regained each second. Higher forgives a liar sooner."""
