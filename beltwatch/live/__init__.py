"""The line that lives in the server.

A verdict passes through four objects. `LineAgent` makes and stores it, on the agent's thread. `Driver` puts it in a
`Snapshot`, on the line's thread. `LiveLine` hands that to other threads, and `server.ViewedLine` to one viewer.
"""
