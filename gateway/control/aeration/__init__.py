"""Which aerators run: the policy, each aerator's state, and the relay commands."""
