"""The activity log: what Onyx did, and never what was said."""
