"""`python -m grokking_book.chapters` is another name for `python -m grokking_book.cli.chapters`."""

import runpy

if __name__ == "__main__":
    runpy.run_module("grokking_book.cli.chapters", run_name="__main__")
