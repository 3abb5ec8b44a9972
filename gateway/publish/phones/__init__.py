"""The parts of `gateway.publish.alerts`: whom to call and when, what to say, and how it travels."""
