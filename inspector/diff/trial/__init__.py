"""The trial: simulates the whole launch of each side of a kernel on the same inputs, and compares the results.

`fields` matches the two sides' parameters. `source_launches` and `invented_launches` propose inputs, `runner`
simulates one side on one input, `results` compares two runs, and `search` decides what to try and when to stop.
`real_runs` compares the launches that `--run` recorded instead.
"""
