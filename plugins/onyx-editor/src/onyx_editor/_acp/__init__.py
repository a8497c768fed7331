"""The Agent Client Protocol: Onyx as the agent behind an editor's chat panel."""
