"""Activates a licence, gates Pro features, and issues licences."""
