"""Floor 4: the gate, brokers, the ledger, the outbox and its channels."""
