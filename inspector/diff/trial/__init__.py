"""The trial of a changed kernel: threads followed through both sides, on the same made-up launches.

`arguments` says what a kernel takes, `cases` picks launches, and `data` makes memory up. A `subject` is one side, whose
runs `effects` compares. `hazards` and `together` keep a difference from counting where it need not be one. `search`
runs it all, with leads from `siblings`, and `wording` puts the result in the user's names.
"""
