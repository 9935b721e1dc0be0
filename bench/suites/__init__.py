"""One suite per module. Any module here with a `run(settings)` is found by the runner.

Its docstring's first line is its title. It measures through `measure.isolated` and prints through
`report`.
"""
