"""The names of gestures, and what each says about the people who make it."""

NONE = "none"

CATEGORIES = {
    "emblem": ("waving_in", "thumbs_up", "hand_waving"),
    "illustrator": ("pointing", "showing_measurements"),
    "regulator": ("nodding", "drawing_circles", "palms_out"),
    "adaptor": ("scratching_hair",),
    "affect_display": ("laughing", "arm_crossing", "hugging"),
}
"""Ekman and Friesen's five kinds of body movement, with the gesture paper's examples of each."""

TWELVE = tuple(gesture for gestures in CATEGORIES.values() for gesture in gestures)
"""The paper's gestures, in the order of DUET's class numbers."""

SBU = ("approaching", "departing", "kicking", "pushing", "shaking_hands", "hugging", "exchanging", "punching")
"""What two people do together, in the order of SBU's class numbers."""

WALKS = SBU[:2]

ACCUSING = frozenset({"punching", "kicking", "pushing"})
"""A live site shares these only if its settings say so."""

BONDING = frozenset({"shaking_hands", "hugging", "exchanging"})
"""Evidence that two people are together."""

METHODS = ("default", "cnn", "bilstm", "convlstm", "stgcn", "transformer")
"""Our model, then the paper's five networks."""
