"""One driver for each kind of relay, in a module named as `relay = ` names it. All say "off" only as a lease."""
