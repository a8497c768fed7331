"""The air gap: nothing leaves this machine."""
