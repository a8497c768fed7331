"""The doors to models, tools, the network and child processes."""
