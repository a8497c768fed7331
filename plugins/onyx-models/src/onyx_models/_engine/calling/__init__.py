"""Tool calls: how a model spells them, and the grammar that keeps them valid."""
