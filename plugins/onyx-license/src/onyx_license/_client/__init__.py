"""The user's end: keeping a licence, gating features, and speaking to the issuer."""
