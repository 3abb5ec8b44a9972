"""The parts of `gateway.outputs.phones.output`: whom to call and when, what to say, and how it travels."""
