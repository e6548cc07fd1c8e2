"""Moves bytes.

`contract` is what a transport must do. `multicast` and `mqtt` do it, and `automatic` moves between the two as
`discovery` finds the site's broker. `mosquitto` sets that broker up. aiomqtt and zeroconf load on first use.
"""
