"""Files and pickles of earlier formats, brought up to date."""
