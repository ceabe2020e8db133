"""A reader for each type of file. They run in a sandbox, beside only `core.inspection.report` and the toolbox.

The readers of text also run on the host, so they import nothing that only the toolbox has.
"""
