"""Ordinary JSON that still comes back exact.

JSON has six kinds of value and Python has many. The file gets the plain literal that an engine expects,
and a *plan* beside it says how to turn literals back into Python values. Both directions work on
*columns*, lists of the values found at one place in the data, so the loops run in C.

=============  ==========================================================================
``lowering``   columns to what the encoder may see, with their plan and their column type
``census``     quick proofs that a column is plain JSON
``restoring``  decoded columns and a plan back to the values
``scalars``    both directions for numbers and times; ``objects``, for other types
``shapes``     column types, and how they combine
``codec``      whole values and streams, a batch at a time
=============  ==========================================================================
"""
