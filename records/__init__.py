"""What users give and get, and its files: poses, tracks, groups, views, the feed, scores, history.

Import from the modules (`ospace.records.tracks`), so that a running agent loads only what it uses.
"""
