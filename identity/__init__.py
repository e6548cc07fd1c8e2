"""Who may speak and listen.

A `site` is an authority that certifies devices. A device's `credentials` hold its keys and `certificate`.
Each message travels in an `envelope`, and `challenge` lets it in only if it is fresh. A `notice` revokes
devices and changes the site's key, and spreads by `catchup`. `tls` makes the certificates for a broker.
"""
