"""llama.cpp in a process of its own, which the clients of one home share.

`backend`, `connection` and `launch` run in Onyx. `worker`, and what it imports, run in that
process, and leave the kernel unimported so that they start quickly. They exchange lines of JSON.
"""
