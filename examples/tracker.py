"""A tracker's output as a feed, as a ROS node would print it:

    python tracker.py | ospace run wall.identity --source -

Three invented people stand in a ring. In ROS, call `publish` from the subscription's callback.
"""

import json
import math
import time


def publish(people):
    for track, x, y, qz, qw in people:
        heading = math.remainder(2 * math.atan2(qz, qw), math.tau)  # from a quaternion about the vertical
        print(json.dumps({"id": track, "x": x, "y": y, "heading": heading}), flush=True)


angles = [n * math.tau / 3 for n in range(3)]
while True:
    publish(
        (n, math.cos(a) / 2, math.sin(a) / 2, math.cos(a / 2), -math.sin(a / 2)) for n, a in enumerate(angles)
    )
    time.sleep(0.1)
