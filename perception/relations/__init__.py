"""What two people are to each other, from how they walk together.

Others may use `judge` (frame by frame, numpy only), `recording` (a whole recording) and `training`.
The observables and the reference methods are from Yucel et al., "Identification of social relation
within pedestrian dyads", PLOS ONE 2019, here called the paper.
"""
