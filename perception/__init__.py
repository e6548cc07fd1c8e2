"""Observations in, opinions out: `groups`, `relations`, `gestures`, and people from `depth`.

`models/` holds the shipped models, as plain arrays.
"""
