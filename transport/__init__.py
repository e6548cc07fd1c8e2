"""Moves bytes. `contract` is what a transport must do; `multicast` and `mqtt` do it."""
