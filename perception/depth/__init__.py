"""People from a depth camera. No image leaves this package.

Others may use `settings.DepthSettings`, `recording.is_depth_source`, `recording.track_recording` and
`live.watch_depth`. An image passes through `lens`, `floor`, `finder` and `background` (joined in `room`) and
becomes sightings, which `tracks` gives ids.
"""
