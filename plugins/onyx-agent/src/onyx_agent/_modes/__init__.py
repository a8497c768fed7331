"""How much the agent may do unasked."""
