"""Ordinary JSON that still comes back exact.

JSON has six kinds of value and Python has many. The file gets the plain literal that an engine expects,
and a *plan* beside it says how to turn literals back into Python values. Both directions work on
*columns*, lists of the values found at one place in the data, so the loops run in C.

=========================================  ==========================================================
``codec``                                  whole values and streams, a batch at a time
``watching``                               an iterator's items, as they were when yielded
``lowering``, ``census``                   columns to what the encoder may see; quick proofs for it
``restoring``                              decoded columns and a plan back to the values
``plans``, ``notes``, ``shapes``           what is recorded: steps, their packed text, column types
``scalars``, ``library_scalars``           both directions for numbers and times, with ``zones``
``objects``, ``records``, ``models``,      both directions for other types, on ``state`` and within
``arrays``                                 the allow list that ``classes`` applies
``parts``                                  nested values that get a file of their own
``refusal``, ``places``                    errors, and where in a value something is
=========================================  ==========================================================
"""
