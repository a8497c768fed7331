"""Onyx inside editors, by the Language Server and Agent Client protocols."""
