"""The user x item matrix. It scans as any build does, and then sorts the events by ranges of users.

`run` has the sequence. Each stage keeps its arrays on a `Shelf`, so that memory follows the ids and not the events.
"""
