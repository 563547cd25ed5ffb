"""Reading files of numbers, as people save them. No file is ever run or unpickled.

Games read their arrays from a `store.DataStore`. Only its subclass `files.DataFiles` opens files.
"""
