"""Installs llama-cpp-python for this machine: a prebuilt wheel if one fits, else a compile."""
