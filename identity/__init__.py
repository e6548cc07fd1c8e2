"""Who may speak and listen.

A `site` is an authority that certifies devices. A device's `credentials` hold its keys and `certificate`.
Each message travels in an `envelope`, and `challenge` lets it in only if it is fresh.
"""
